/* Well-known binary, in which GeoParquet holds geometries. Only points are read. */
#pragma once

#include "formats/columns.h"

/* Parses a point in ISO's form or PostGIS's. `xyz` gets NaN for a coordinate that it lacks, as it does for all those of
 * an empty point. If it is no point, the message says what it is, and the caller adds where. */
gpc_status gpc_wkb_point(gpc_span bytes, double xyz[3], gpc_error *err);
