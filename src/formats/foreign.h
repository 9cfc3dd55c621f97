/* Names a file's real format from its first bytes, where that is not the format it is being read as. */
#pragma once

#include "formats/format.h"

/* Fails, with a way to read or convert the file, if it starts like another format than `format`. Otherwise it leaves
 * `err` as it is. */
gpc_status gpc_refuse_foreign(const gpc_source *source, const gpc_format *format, gpc_error *err);
