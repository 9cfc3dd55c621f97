/* The chosen columns of a data set, as a row source. */
#pragma once

#include "formats/format.h"

/* Opens a data set and chooses its columns, which is all that the `open` of a format with named columns needs. */
gpc_status gpc_dataset_rows(const gpc_open_request *request, gpc_dataset_opener *open, gpc_rows **rows, gpc_error *err);
