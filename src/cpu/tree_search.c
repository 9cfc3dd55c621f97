/* tree on the CPU. OBS rows go in the order of their leaves, so that neighbouring walks share cache and branches. */
#include "cpu/kernels.h"

#include <stdatomic.h>

typedef struct search {
    const gpc_cpu *cpu;
    const gpc_pairing *pairing;
    gpc_tree tree;
    const gpc_ticket *tickets;
    char *heaps;
    _Atomic uint64_t exact_pairs;
} search;

static size_t heap_bytes(uint32_t k) {
    gpc_arena arena = gpc_arena_at(NULL);
    gpc_heap_carve(&arena, k);
    return arena.used;
}

size_t gpc_cpu_tree_search_work(const gpc_question *question, uint32_t rows, unsigned threads) {
    gpc_arena arena = gpc_arena_at(NULL);
    gpc_grouping_carve(&arena, rows, threads);
    return arena.used + threads * heap_bytes(question->k);
}

static void walk_span(void *context, size_t begin, size_t end, unsigned worker) {
    search *s = context;
    if (gpc_cpu_cancelled(s->cpu)) return;
    uint32_t k = s->pairing->question.k;
    gpc_arena arena = gpc_arena_at(s->heaps + worker * heap_bytes(k));
    s->exact_pairs +=
        s->cpu->kernels->walk(s->pairing, &s->tree, s->tickets + begin, end - begin, gpc_heap_carve(&arena, k));
}

static void catch_span(void *context, size_t begin, size_t end, unsigned worker) {
    search *s = context;
    gpc_net net = {s->pairing};
    uint64_t exact_pairs = 0;
    for (size_t i = begin; i < end && !gpc_cpu_cancelled(s->cpu); i++)
        exact_pairs += s->cpu->kernels->walk_in_reach(&s->tree, s->tickets[i], &net);
    gpc_net_empty(&net);
    s->exact_pairs += exact_pairs;
}

uint64_t gpc_cpu_tree_search(const gpc_cpu *cpu, const gpc_pairing *pairing) {
    const gpc_question *question = &pairing->question;
    gpc_arena index = gpc_arena_at(pairing->index), work = gpc_arena_at(pairing->work);
    search s = {cpu, pairing, gpc_tree_carve(&index, question, pairing->ref.rows)};
    gpc_descent descent = {gpc_tile_points(question, &pairing->obs), s.tree.planes, s.tree.depth};
    s.tickets = gpc_group_by_node(cpu, descent, gpc_grouping_carve(&work, pairing->obs.rows, cpu->host.team.threads));
    s.heaps = work.base + work.used;
    gpc_team team = cpu->host.team;
    if (question->goal == GPC_NEAREST)
        gpc_parallel(team, pairing->obs.rows, gpc_clamp(4096 / question->k, 1, 1024), walk_span, &s);
    else
        gpc_parallel(team, pairing->obs.rows, gpc_clamp(pairing->obs.rows / 8 / team.threads, 1, 1024), catch_span, &s);
    return s.exact_pairs;
}
