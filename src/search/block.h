/* The unit of work that the executor takes: every one of some OBS rows against every one of some REF rows. */
#pragma once

#include "search/state.h"

typedef struct gpc_block {
    gpc_range obs_rows, ref_rows;

    /* The lists start from the checkpoint's, which hold the best of the REF rows before `ref_rows`. */
    bool resumes_lists;
    /* Where REF is split: host memory for two sets of the OBS rows' lists. The devices merge theirs into the first. */
    gpc_topk_entry *host_lists;
} gpc_block;
