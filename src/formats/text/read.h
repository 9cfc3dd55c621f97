/* Reads tables from text. Their values are read as float64. */
#pragma once

#include "formats/format.h"

/* A gpc_format's `open` for any text. It goes through the whole table, to count its rows and take its labels. Values
 * that fit in a 16th of the memory are kept; otherwise the source is sequential, and parses them as they are read. */
gpc_status gpc_text_open(const gpc_open_request *request, gpc_rows **rows, gpc_error *err);
