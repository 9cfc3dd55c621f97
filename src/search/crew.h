/* One search on several devices. Each member has its own plan, pipeline and thread, and claims the next rows when it is
 * free: of OBS, whose results then leave in order, or of REF, whose lists are merged on the host. */
#pragma once

#include "search/search.h"

typedef struct gpc_member {
    gpc_crew *crew;
    gpc_search *search;
    gpc_callbacks callbacks; /* its pipeline's */
    pthread_t thread;
    bool has_lists; /* while REF is shared out */

    /* Under the crew's lock. */
    double row_seconds; /* from a claim until it is searched: first the cost model's, then as measured */
    uint64_t rows_done;
} gpc_member;

struct gpc_crew {
    gpc_search *lead; /* the first member's, which also has the outputs and the checkpoint */
    bool shares_ref;
    size_t planned, count; /* members, and those enlisted so far */
    gpc_member members[GPC_MAX_DEVICES];

    gpc_status (*work)(gpc_member *member, gpc_error *err);
    void *context;
    const char *stage;
    double done, total, row_worth; /* for progress: under MPI, one rank's row stands for several */

    pthread_mutex_t lock; /* of the rest */
    pthread_cond_t changed;
    uint64_t claimed, end; /* rows of the side that is shared out */
    uint64_t written;      /* of OBS */
    bool pausing, stopping, cancelled;
    size_t working;
    gpc_status status;
    gpc_error *err;
};

/* Runs crew->work for each member, and reports progress meanwhile. After the last OBS row is written, members that
 * are still at work are stopped. With `may_pause`, a checkpoint that is due or a cancel only ends the claims, and
 * leaves `claimed` short of `end`; the caller then looks at `cancelled`. */
gpc_status gpc_crew_run(gpc_crew *crew, bool may_pause, gpc_error *err);

typedef struct gpc_claim {
    uint64_t first, end; /* equal if there is nothing for this member */
    double began;
} gpc_claim;

gpc_claim gpc_crew_claim(gpc_member *member, uint64_t max_rows);
/* The same for a task, in the order of tasks. With nothing left, it ends them. */
gpc_status gpc_crew_claim_for(gpc_member *member, gpc_worker *worker, uint64_t max_rows, gpc_claim *claim,
                              gpc_error *err);
void gpc_crew_searched(gpc_member *member, gpc_claim claim);
void gpc_crew_advance(gpc_crew *crew, double rows);

/* Results leave between these two, in the order of OBS. Without a member, they do nothing. */
gpc_status gpc_crew_await_row(gpc_member *member, uint64_t row, gpc_error *err);
void gpc_crew_pass_row(gpc_member *member, uint64_t row);

gpc_status gpc_crew_share_obs(gpc_crew *crew, gpc_error *err); /* tiles.c */
gpc_status gpc_crew_share_ref(gpc_crew *crew, gpc_error *err); /* crew_ref.c */
