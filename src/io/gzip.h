/* Reading gzip files. */
#pragma once

#include "io/source.h"

/* Makes `plain` read the content of a gzip file, which may have several members. It is decoded in order, by
 * one thread. */
gpc_status gpc_gzip_open(gpc_source *plain, const gpc_source *compressed, uint64_t memory, gpc_error *err);
