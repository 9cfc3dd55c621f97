/* big-ann's sparse matrix, which lists each row's tags. It holds no points, so it is not in the table of formats. */
#pragma once

#include "formats/format.h"

/* Reads the file as one column of all rows' tags. */
extern const gpc_format gpc_spmat_tags_format;

/* Reads it as one column of where each row's tags start, and then their number. The values are the bits of int64. */
extern const gpc_format gpc_spmat_starts_format;
