#include "cpu/brute_force.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MIN_STRETCH = 4096 };

typedef struct sweep {
    const gpc_sweeper *sweeper;
    const gpc_cpu *cpu;
    const gpc_tile_pair *tile_pair;
    uint32_t group_rows, stretch, stretches;
    size_t scratch_bytes;
    pthread_mutex_t lock; /* of the lists, when stretches share them */
    uint32_t *merged;     /* stretches done, for each group that is shared */
    _Atomic uint64_t exact_pairs;
} sweep;

static void layout(gpc_arena *arena, const gpc_sweeper *sweeper, const gpc_problem *problem, uint32_t rows,
                   gpc_group *group) {
    size_t columns = gpc_point_columns(problem);
    group->points = GPC_TAKE(arena, double, rows *columns);
    group->panel = GPC_TAKE(arena, double, GPC_PANEL_ROWS *columns);
    group->room = gpc_arena_take(arena, sweeper->room_bytes ? sweeper->room_bytes(problem, rows) : 0);
    for (size_t i = 0; i < rows; i++) group->heaps[i] = gpc_heap_layout(arena, problem->k);
}

static uint32_t group_rows(const gpc_sweeper *sweeper, const gpc_problem *problem, uint32_t obs_rows) {
    return (uint32_t)gpc_min(sweeper->group_rows(problem), obs_rows);
}

static size_t scratch_bytes(const gpc_sweeper *sweeper, const gpc_problem *problem, uint32_t obs_rows) {
    gpc_arena arena = gpc_arena_at(NULL);
    gpc_group group;
    layout(&arena, sweeper, problem, group_rows(sweeper, problem, obs_rows), &group);
    return arena.used;
}

/* REF is cut into stretches only while there are fewer groups than this. */
static size_t ample_tasks(unsigned threads) { return threads > 1 ? 8 * (size_t)threads : 1; }

size_t gpc_sweep_work(const gpc_sweeper *sweeper, const gpc_problem *problem, uint32_t obs_rows, unsigned threads) {
    return scratch_bytes(sweeper, problem, obs_rows) * threads + ample_tasks(threads) * sizeof(uint32_t);
}

/* Of the stretches that share lists, the first to finish starts them and the last ends them. */
static gpc_topk_use current_use(const sweep *s, size_t number) {
    uint32_t merged = s->stretches > 1 ? s->merged[number] : 0;
    return (gpc_topk_use){s->tile_pair->use.first && merged == 0, s->tile_pair->use.last && merged + 1 == s->stretches};
}

/* Groups come round before stretches do, so a later stretch starts from an earlier one's thresholds. */
static void search_task(void *context, size_t task, size_t task_end, unsigned thread) {
    sweep *s = context;
    const gpc_tile_pair *tile_pair = s->tile_pair;
    const gpc_problem *problem = &tile_pair->problem;
    if (gpc_cpu_cancelled(s->cpu)) return;
    size_t groups = gpc_ceil_div(tile_pair->obs.rows, s->group_rows), number = task % groups, k = problem->k;
    gpc_group group = {s->cpu, tile_pair, gpc_tile_points(problem, &tile_pair->obs),
                       gpc_tile_points(problem, &tile_pair->ref), (uint32_t)number * s->group_rows};
    group.count = (uint32_t)gpc_min(s->group_rows, group.obs.rows - group.first);
    gpc_arena arena = gpc_arena_at((char *)tile_pair->work + thread * s->scratch_bytes);
    layout(&arena, s->sweeper, problem, group.count, &group);
    gpc_topk_entry *lists = tile_pair->lists + group.first * k;
    bool shared = s->stretches > 1;
    group.net.tile_pair = tile_pair;

    for (uint32_t i = 0; i < group.count; i++)
        gpc_point_load(&group.obs, group.first + i, group.obs.columns, group.points + (size_t)i * group.obs.columns);
    if (shared) pthread_mutex_lock(&s->lock);
    for (uint32_t i = 0; i < group.count; i++)
        gpc_heap_begin(&group.heaps[i], gpc_topk_threshold(lists + i * k, problem, current_use(s, number)),
                       tile_pair->ref.first_row);
    if (shared) pthread_mutex_unlock(&s->lock);

    uint64_t begin = task / groups * s->stretch;
    s->exact_pairs +=
        s->sweeper->search(&group, (uint32_t)begin, (uint32_t)gpc_min(begin + s->stretch, group.ref.rows));
    if (problem->goal != GPC_NEAREST) {
        gpc_net_empty(&group.net);
        return;
    }

    if (shared) pthread_mutex_lock(&s->lock);
    for (uint32_t i = 0; i < group.count; i++)
        gpc_topk_merge_heap(lists + i * k, &group.heaps[i], tile_pair->ref.first_row, current_use(s, number), problem);
    if (!shared) return;
    s->merged[number]++;
    pthread_mutex_unlock(&s->lock);
}

uint64_t gpc_sweep(const gpc_sweeper *sweeper, const gpc_cpu *cpu, const gpc_tile_pair *tile_pair) {
    const gpc_problem *problem = &tile_pair->problem;
    unsigned threads = cpu->host.threads.count;
    sweep s = {sweeper,
               cpu,
               tile_pair,
               group_rows(sweeper, problem, tile_pair->obs.rows),
               .scratch_bytes = scratch_bytes(sweeper, problem, tile_pair->obs.rows),
               .lock = PTHREAD_MUTEX_INITIALIZER};
    size_t groups = gpc_ceil_div(tile_pair->obs.rows, s.group_rows);
    uint64_t even_share = gpc_ceil_div(tile_pair->ref.rows, gpc_ceil_div(ample_tasks(threads), groups));
    s.stretch =
        (uint32_t)gpc_round_up(gpc_max(even_share, gpc_max(MIN_STRETCH, 4 * (uint64_t)problem->k)), GPC_PANEL_ROWS);
    s.stretches = (uint32_t)gpc_ceil_div(tile_pair->ref.rows, s.stretch);
    s.merged = (uint32_t *)((char *)tile_pair->work + threads * s.scratch_bytes);
    for (size_t number = 0; s.stretches > 1 && number < groups; number++) s.merged[number] = 0;
    gpc_parallel(cpu->host.threads, groups * s.stretches, 1, search_task, &s);
    return s.exact_pairs;
}
