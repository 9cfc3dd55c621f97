/* What the formats of nearest-neighbour benchmarks share: .bin, .fvecs, ground truth and their relatives. */
#pragma once

#include "formats/strided.h"

enum { GPC_BIN_HEADER_BYTES = 8 }; /* The rows and the columns, each a uint32. */

/* The header parser for a file without a header, which goes by the user's hints. */
gpc_status gpc_raw_layout(const gpc_open_request *request, gpc_layout *layout, gpc_error *err);

/* The header parser for ground truth. The layout is that of the ids, whether or not distances follow them. */
gpc_status gpc_truth_layout(const gpc_open_request *request, gpc_layout *layout, gpc_error *err);

/* Gives an encoder the header of a .bin file. */
gpc_status gpc_ann_set_header(gpc_encoder *encoder, const char *name, const gpc_table *table, gpc_error *err);

/* Sets up an encoder for neighbours as 32-bit words: ids for a format of int32, distances for one of float32, and else
 * both. With `counted` each row starts with its length, and else the file starts with the header of a .bin. */
gpc_status gpc_ann_neighbours(gpc_encoder *encoder, const gpc_format *format, const char *name, const gpc_table *table,
                              bool counted, gpc_error *err);

/* Writes a uint32, and returns its end. */
static inline char *gpc_put_word(char *to, uint32_t word) { return mempcpy(to, &word, sizeof word); }
