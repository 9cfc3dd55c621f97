/* One search on the ranks of gpucomp-mpi. Each is a crew of one device. They work in rounds: each takes a stretch of
 * the side that is shared out, by its speed, and then they confer. Rank 0 has the outputs' names and the checkpoint.
 *
 * Any rank may fail at any time, and it then confers next. So that the others meet it there, every other exchange
 * directly follows a conference. */
#pragma once

#include "search/crew.h"
#include "table/rank_parts.h"

/* What src/mpi supplies. Every rank calls each of these but the last, in the same order. */
typedef struct gpc_comm {
    unsigned rank, count, local_rank;
    unsigned (*count_alike)(uint64_t key); /* ranks of this machine that give this key */
    uint64_t (*lowest)(uint64_t value);
    void (*gather)(const void *own, void *all, size_t bytes);
    void (*broadcast)(void *bytes, size_t size, unsigned from);
    void (*carry)(void *bytes, size_t size, unsigned from);          /* to rank 0 */
    void (*unite)(gpc_topk_entry *lists, uint64_t rows, uint32_t k); /* into rank 0's */
    void (*alarm)(void);                                             /* cancels the others' jobs */
} gpc_comm;

enum { GPC_MAX_GATHERED_BYTES = 64 };

struct gpc_ranks {
    const gpc_comm *comm;
    bool failed;    /* all ranks know it */
    void *gathered; /* a record from each */
    double began, rate;
    bool measured; /* else the rate is the cost model's */
};

static inline bool gpc_ranks_lead(const gpc_ranks *ranks) { return ranks->comm->rank == 0; }

/* Gives the job this rank's GPU, and its part of the machine. The second gives all ranks one outcome. */
gpc_status gpc_ranks_join(gpc_ranks *ranks, gpc_job *job, gpc_error *err);
gpc_status gpc_ranks_leave(gpc_ranks *ranks, gpc_status status, gpc_error *err);

/* Gives every rank the lowest rank's error, or else a cancel if there is one. */
gpc_status gpc_ranks_confer(gpc_ranks *ranks, gpc_status status, gpc_error *err);
const void *gpc_ranks_gather(gpc_ranks *ranks, const void *own, size_t bytes);
static inline bool gpc_ranks_any(const gpc_ranks *ranks, bool own) { return !ranks->comm->lowest(!own); }

/* After planning: checks that all see the same inputs. With `alone`, rank 0 searches by itself. */
gpc_status gpc_ranks_agree(gpc_search *search, bool *alone, gpc_error *err);
/* Rank 0 learns what the others have done. */
gpc_status gpc_ranks_add_up(gpc_search *search, gpc_error *err);

/* ---- ranks_rounds.c ---- */

typedef struct gpc_round {
    uint64_t first, end, own_first, own_end;
} gpc_round;

/* Shares out some of the rows from `first` to `end`. A rank is given more than `liked_rows` only for a whole tile. */
gpc_status gpc_ranks_cut(gpc_crew *crew, uint64_t first, uint64_t end, uint64_t preferred_rows, gpc_round *round,
                         gpc_error *err);
/* Ends with a conference. */
gpc_status gpc_ranks_work(gpc_crew *crew, gpc_round round, gpc_error *err);

/* ---- ranks_output.c ---- */

size_t gpc_ranks_held_bytes(const gpc_run *run);
/* In place of gpc_keeper_open. */
gpc_status gpc_ranks_open(gpc_search *search, gpc_error *err);
gpc_status gpc_ranks_share_obs(gpc_crew *crew, gpc_error *err);
