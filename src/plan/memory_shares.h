/* Every share of --memory that a plan hands out. */
#pragma once

/* Each of these takes at most the host's memory divided by this number. */
enum {
    GPC_READERS_DIVISOR = 8,         /* What the inputs' readers keep. No plan may use it. */
    GPC_GROUP_NAMES_DIVISOR = 2,     /* The names of groups, until the inputs are open. */
    GPC_THREAD_STACKS_DIVISOR = 8,   /* The threads' stacks and read buffers. */
    GPC_THREAD_WORK_DIVISOR = 8,     /* The CPU threads' work space for a search, before any tile. */
    GPC_STAGING_DIVISOR = 4,         /* The pinned buffers of all workers. */
    GPC_ENCODING_DIVISOR = 16,       /* Results that are being encoded for an output. */
    GPC_COMPRESSION_DIVISOR = 8,     /* The compressor of each compressed output. */
    GPC_PAIR_MERGE_DIVISOR = 8,      /* Merging a radius search's sorted runs, where REF streams. */
    GPC_BROWNIAN_PATHS_DIVISOR = 16, /* One tile of Brownian paths. It applies to a GPU's memory too. */
    GPC_HOST_LISTS_DIVISOR = 4,      /* The lists that devices merge into where REF is split. */
    GPC_CELL_TABLES_DIVISOR = 5,     /* The sample that spatial cells are made from, and then their tables. */
    GPC_TREE_TRIAL_DIVISOR = 4,      /* The samples of the tree's trial, which are freed before any plan is made. */
    GPC_RANK_PARTS_DIVISOR = 8       /* A rank's part of the output, until its place is known. */
};
