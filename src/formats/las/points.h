/* A LAS or LAZ file's points as a table, with a column for each attribute. */
#pragma once

#include "formats/dataset.h"

/* With gpc_read_options.for_cells there is one more column, which holds each point's whole record. Its `native` is a
 * gpc_las_header and then the VLRs. */
#define GPC_LAS_RECORD_COLUMN "point_record"

gpc_dataset_opener gpc_las_open_points;
