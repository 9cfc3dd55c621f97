/* Names a file's real format from its first bytes, where that is not the format it is being read as. */
#pragma once

#include "formats/layout.h"

/* For a file that is about to be read as text. Fails, with a way to convert it, if it starts like another format. */
gpc_status gpc_refuse_foreign_text(const gpc_source *source, gpc_error *err);

/* The same for a binary file, once the search for its layout has ended with `found`. A count in a header may equal a
 * signature by chance, so a file whose header agrees with its size passes. Otherwise it returns `found`. */
gpc_status gpc_refuse_foreign_binary(const gpc_source *source, const gpc_format *format, const gpc_layout *layout,
                                     gpc_status found, gpc_error *err);
