/* Chooses a table's labels and values, from the options and its header. */
#pragma once

#include "formats/text/dialect.h"

/* Whether column 1 has no name, as pandas writes its index. */
bool gpc_has_index_column(gpc_heading heading);
/* Sets the dialect's selection and label columns. It gives no notes, so it can try a line that may not be
 * the header. */
gpc_status gpc_choose_columns(gpc_dialect *dialect, gpc_heading heading, const gpc_read_options *options,
                              gpc_error *err);
/* Makes the last choice final: matches it to the other input's names, and says what might surprise. */
gpc_status gpc_finalise_columns(gpc_dialect *dialect, gpc_heading heading, const gpc_read_options *options,
                                gpc_error *err);
