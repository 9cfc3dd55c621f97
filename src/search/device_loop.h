/* What one device does in a round: it pins one side on the device, and streams tiles of the other past it.
 *
 *   Plan                       Pinned                    Streamed          Claimed from the queue
 *   REF fits                   all of the block's REF    OBS               tiles
 *   REF streams, OBS is split  an OBS tile               all of its REF    pinned tiles
 *   REF streams, REF is split  all of the block's OBS    REF               tiles; lists are merged on the host */
#pragma once

#include "search/block.h"

/* What the devices of a round share. */
typedef struct gpc_round_work {
    gpc_search *search;
    const gpc_block *block;
    double progress_weight;     /* What each row adds to the stage's count. */
    pthread_mutex_t merge_lock; /* Guards the block's host lists. */
} gpc_round_work;

/* Works on the device with this number until the search's queue gives it no more rows. */
gpc_status gpc_run_device_loop(gpc_round_work *work, size_t number, gpc_error *err);
