/* The files of a set as one row source, in which rows count on from file to file. Only a few are open at a time. */
#pragma once

#include "table/file_set.h"

/* Opens each file once, to count its rows and check that it agrees with the others, and fills in the set's
 * `first_rows`. The request's metadata is that of the first file with rows, but for its sums and its labels. The set
 * and the request's options must outlive `*rows`, which the caller closes, also after a failure. */
gpc_status gpc_many_files_rows(const char *name, gpc_file_set *set, gpc_open_request request, gpc_rows **rows,
                               gpc_error *err);
