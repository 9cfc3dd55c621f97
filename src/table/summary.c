#include "table/summary.h"

enum { MAX_PARTS = 64, MIN_PART = 1 << 16 };

typedef struct survey {
    gpc_goal goal;
    const void *items;
    size_t grain;
    gpc_summary parts[MAX_PARTS];
} survey;

static void survey_span(void *context, size_t begin, size_t end, unsigned thread) {
    survey *s = context;
    gpc_summary part = gpc_empty_summary();
    const gpc_neighbour *neighbours = s->items;
    const gpc_pair *pairs = s->items;
    const int64_t *counts = s->items;
    for (size_t i = begin; i < end; i++) {
        if (s->goal == GPC_NEAREST && neighbours[i].ref < 0) continue;
        double value = s->goal == GPC_NEAREST ? neighbours[i].distance
                       : s->goal == GPC_PAIRS ? pairs[i].distance
                                              : (double)counts[i];
        gpc_summary_take(&part, value);
    }
    s->parts[begin / s->grain] = part;
}

void gpc_summary_add(gpc_summary *summary, gpc_threads threads, gpc_goal goal, const void *items, size_t count) {
    survey s = {goal, items, .grain = gpc_max(MIN_PART, gpc_ceil_div(count, MAX_PARTS))};
    gpc_parallel(threads, count, s.grain, survey_span, &s);
    for (size_t part = 0; part * s.grain < count; part++) gpc_summary_merge(summary, s.parts[part]);
}
