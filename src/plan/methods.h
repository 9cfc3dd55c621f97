/* What the planner knows of each method: which problems it serves, how long it takes, and which tiles suit it. */
#pragma once

#include "plan/plan.h"
#include "plan/rates.h"

typedef struct gpc_method_info gpc_method_info;

/* A search whose tiles are being sized. */
typedef struct gpc_tiling {
    const gpc_method_info *method;
    const gpc_search_request *request;
    gpc_processor processor;
    bool stays_on_gpu; /* See gpc_budget. */
} gpc_tiling;

struct gpc_method_info {
    /* Refuses a problem that the method cannot serve, with the reason. */
    gpc_status (*serves)(const gpc_problem *problem, gpc_error *err);
    /* The time for one OBS row against `ref_rows` rows in one tile. */
    double (*row_seconds)(const gpc_problem *problem, gpc_processor processor, uint64_t ref_rows);
    /* The time for a whole search, with REF cut in `ref_tiles` and each of those indexed `passes` times. */
    double (*seconds)(const gpc_search_request *request, gpc_processor processor, uint64_t ref_tiles, uint64_t passes);
    /* The rows of an OBS tile, given ample memory. */
    uint64_t (*preferred_obs_tile)(const gpc_tiling *tiling);
    /* The rows of a tile of a REF that streams, given ample memory. */
    uint64_t (*preferred_ref_tile)(const gpc_tiling *tiling);
    /* The pairs that a radius search has room for, for each OBS row. One that finds more is done again in parts. */
    uint32_t pairs_for_row;
    /* Every REF tile costs each OBS row a whole new search, so REF should be cut as little as possible. */
    bool wants_large_ref_tiles;
    /* It can search a REF that has been partitioned into spatial cells. */
    bool serves_cells;
    /* On a GPU without tensor cores, it runs only if it is asked for. */
    bool wants_tensor_cores;
};

/* The pairs that one search has room for. Even a row that is near all of REF then takes only a few parts. */
static inline uint32_t gpc_pair_capacity(const gpc_method_info *method, const gpc_problem *problem, uint64_t obs_tile,
                                         uint64_t ref_tile) {
    if (problem->goal != GPC_PAIRS) return 0;
    uint64_t preferred = gpc_max(obs_tile * method->pairs_for_row, ref_tile / 8);
    return (uint32_t)gpc_min(gpc_min(preferred, obs_tile * ref_tile), GPC_MAX_TILE_ROWS);
}

/* The table's row for a method. */
const gpc_method_info *gpc_method_info_of(gpc_method method);

/* Whether `method` serves the problem, and is the one that was `asked` for unless that is GPC_UNSET. */
bool gpc_method_is_candidate(gpc_method method, int asked, const gpc_problem *problem);
