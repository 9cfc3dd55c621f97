/* A part of an output that only grows at its end. */
#pragma once

#include "base/pool.h"
#include "formats/sink.h"

#include <xxhash.h>

/* Hashes cannot be joined, so where several processes write, each stretch of bytes keeps its own. */
typedef struct gpc_stretch {
    uint64_t bytes, hash;
} gpc_stretch;

typedef struct gpc_track {
    uint64_t begin, end; /* of the last stretch */
    XXH3_state_t *hash;  /* of that, if a checkpoint may need it */
    gpc_spool earlier;   /* the stretches before it */
} gpc_track;

typedef struct gpc_piece {
    const char *bytes;
    size_t size;
    uint64_t offset; /* set by gpc_track_append */
} gpc_piece;

enum { GPC_MOST_PIECES = 256 };

/* Gives the track the hash of no bytes. It must then be closed. */
gpc_status gpc_track_reset_hash(gpc_track *track, gpc_error *err);
void gpc_track_close(gpc_track *track);
gpc_stretch gpc_track_stretch(const gpc_track *track);
/* Goes on after bytes that another process has written at its end. */
gpc_status gpc_track_adopt(gpc_track *track, gpc_stretch stretch, gpc_error *err);
gpc_status gpc_track_append(gpc_track *track, const gpc_sink *sink, gpc_team team, gpc_piece *pieces, size_t count,
                            gpc_error *err);
gpc_status gpc_track_append_bytes(gpc_track *track, const gpc_sink *sink, const void *bytes, size_t size,
                                  gpc_error *err);
