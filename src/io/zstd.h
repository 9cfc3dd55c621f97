/* Zstandard files, plain and seekable. */
#pragma once

#include "io/source.h"

#include <inttypes.h>

/* The seekable format ends in a skippable frame: a header, an entry for each frame, and a footer. */
#define GPC_SEEK_HEADER_MAGIC 0x184D2A5EU
#define GPC_SEEK_FOOTER_MAGIC 0x8F92EAB1U
enum { GPC_SEEK_HEADER_BYTES = 8, GPC_SEEK_FOOTER_BYTES = 9, GPC_SEEK_HAS_CHECKSUMS = 0x80 };

typedef struct gpc_seek_entry {
    uint32_t compressed, plain;
    uint32_t checksum; /* the low half of the plain bytes' XXH64; a table may leave these out */
} gpc_seek_entry;

/* Makes `plain` read the content of `compressed`, which must outlive it. `memory` is the whole job's cap. */
gpc_status gpc_zstd_open(gpc_source *plain, const gpc_source *compressed, uint64_t memory, gpc_error *err);

/* Opens a file by its seek table. `plain` stays as it is if there is none, or the frames are too large for `memory`. */
gpc_status gpc_zstd_open_seekable(gpc_source *plain, const gpc_source *compressed, uint64_t memory, gpc_error *err);

/* Gives the error for a file that cannot be decoded near `offset`. */
static inline gpc_status gpc_zstd_damaged(const gpc_source *compressed, uint64_t offset, const char *cause,
                                          gpc_error *err) {
    return GPC_FAIL(err, GPC_EINPUT, "%s: near byte %" PRIu64 ": cannot unpack: %s; copy or pack the file again",
                    compressed->name, offset, cause);
}
