/* Tables as text. Their values are read as float64. */
#pragma once

#include "table/input.h"

typedef struct gpc_text gpc_text;

/* Goes through the whole table, to count its rows and take its labels. If its values fit the reader's spool in memory
 * they are left there, and its `text` is NULL. Else they are parsed when they are read. */
gpc_status gpc_text_open(gpc_input *reader, const gpc_read_options *options, gpc_error *err);
void gpc_text_close(gpc_text **text);
/* One thread at a time. Going back starts again from the top. */
gpc_status gpc_text_read(gpc_text *text, gpc_threads threads, uint64_t first, size_t count, double *to, gpc_error *err);
