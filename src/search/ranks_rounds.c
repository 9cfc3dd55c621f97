/* Sizes the ranks' stretches so that all end together. Rounds start short, since the first goes by the cost model, and
 * grow, since each costs a wait for the slowest. */
#include "search/ranks.h"

#include "base/system.h"

static const double MIN_SECONDS = 0.5, MAX_SECONDS = 20;

typedef struct offer {
    double rate, tile_seconds, preferred_seconds;
} offer;

static offer own_offer(const gpc_crew *crew, uint64_t preferred_rows) {
    const gpc_search *s = crew->lead;
    gpc_ranks *ranks = s->ranks;
    if (!ranks->measured) {
        ranks->rate = 1 / crew->members[0].row_seconds;
        ranks->began = ranks->began > 0 ? ranks->began : gpc_now();
    }
    double seconds = gpc_lesser(gpc_greater(2 * (gpc_now() - ranks->began), MIN_SECONDS), MAX_SECONDS);
    if (s->keeper.enabled) seconds = gpc_lesser(seconds, s->keeper.interval);
    return (offer){ranks->rate, (crew->shares_ref ? s->plan.ref : s->plan.obs).tile_rows / ranks->rate,
                   gpc_lesser(seconds, (double)preferred_rows / ranks->rate)};
}

gpc_status gpc_ranks_cut(gpc_crew *crew, uint64_t first, uint64_t end, uint64_t preferred_rows, gpc_round *round,
                         gpc_error *err) {
    gpc_ranks *ranks = crew->lead->ranks;
    const gpc_comm *comm = ranks->comm;
    offer own = own_offer(crew, preferred_rows), all = {0, INFINITY, INFINITY};
    GPC_TRY(gpc_ranks_confer(ranks, GPC_OK, err));
    const offer *offers = gpc_ranks_gather(ranks, &own, sizeof own);
    double rate_before = 0;
    for (unsigned rank = 0; rank < comm->count; rank++) {
        if (rank == comm->rank) rate_before = all.rate;
        all = (offer){all.rate + offers[rank].rate, gpc_lesser(all.tile_seconds, offers[rank].tile_seconds),
                      gpc_lesser(all.preferred_seconds, offers[rank].preferred_seconds)};
    }
    /* Whole tiles for the quickest: where REF streams, a crumb of OBS would cost a pass. */
    double seconds = all.tile_seconds * gpc_greater(floor(all.preferred_seconds / all.tile_seconds), 1);
    uint64_t most = (uint64_t)gpc_lesser(gpc_greater(all.rate * seconds + 0.5, 1), (double)(end - first));
    uint64_t rows = gpc_ceil_div(end - first, gpc_ceil_div(end - first, most));
    /* Rounding up gives rank 0 a row, so that it writes the headers. */
    uint64_t own_first = (uint64_t)ceil(rate_before / all.rate * (double)rows),
             own_end = (uint64_t)ceil((rate_before + own.rate) / all.rate * (double)rows);
    *round = (gpc_round){first, first + rows, first + own_first, first + own_end};
    return GPC_OK;
}

gpc_status gpc_ranks_work(gpc_crew *crew, gpc_round round, gpc_error *err) {
    gpc_search *s = crew->lead;
    gpc_ranks *ranks = s->ranks;
    double began = gpc_now(), rows = (double)(round.own_end - round.own_first);
    crew->claimed = crew->written = round.own_first;
    crew->end = round.own_end;
    crew->row_worth = (double)(round.end - round.first) / gpc_greater(rows, 1);
    s->keeper.held = true; /* until the others' rows are on disk too */
    gpc_status status = gpc_crew_run(crew, false, err);
    s->keeper.held = false;
    if (rows > 0) {
        double rate = rows / (gpc_now() - began + 1e-6);
        ranks->rate = ranks->measured ? (ranks->rate + rate) / 2 : rate;
        ranks->measured = true;
    }
    GPC_TRY(gpc_ranks_confer(ranks, status, err));
    s->beyond_radians = gpc_ranks_any(ranks, s->beyond_radians);
    return GPC_OK;
}
