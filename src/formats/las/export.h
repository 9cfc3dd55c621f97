/* Writes OBS's own point records, each followed by its results as extra bytes. */
#pragma once

#include "formats/export.h"

extern const gpc_exporter gpc_las_exporter, gpc_laz_exporter;
