/* The chosen columns of a data set, as a row source. */
#pragma once

#include "formats/format.h"

/* Opens a file as a data set. `source` can be read in any order. The caller closes `*dataset`, also after a failure. */
typedef gpc_status gpc_dataset_opener(const gpc_source *source, const gpc_read_options *options, gpc_dataset **dataset,
                                      gpc_error *err);

/* Opens a data set and chooses its columns, which is all that the `open` of a format with named columns needs. */
gpc_status gpc_dataset_rows(const gpc_open_request *request, gpc_dataset_opener *open, gpc_rows **rows, gpc_error *err);
