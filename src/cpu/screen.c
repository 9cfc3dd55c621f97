/* screen on the CPU: float32 scores for every pair, and a key at once for each that reaches its limit. */
#include "cpu/brute_force.h"

#include <assert.h>

enum {
    GROUP_BYTES = 384 << 10, /* its rounded rows and its heaps stay in the L2 cache */
    MANY_MARKS = 10,         /* of a panel: from here, all its keys cost less than these one by one */
    MAX_SKIPPED = 16
};

typedef struct panels {
    gpc_scaling frame;
    float *values;
    size_t stride;
} panels;

static panels layout_panels(gpc_arena *arena, const gpc_problem *problem, uint32_t rows) {
    panels p = {gpc_scaling_layout(arena, problem),
                .stride = (gpc_point_columns(problem) + (size_t)1) * GPC_PANEL_ROWS};
    p.values = GPC_TAKE(arena, float, p.stride *gpc_ceil_div(rows, GPC_PANEL_ROWS));
    return p;
}

static panels panels_at(void *index, const gpc_problem *problem, uint32_t rows) {
    assert(index);
    gpc_arena arena = gpc_arena_at(index);
    return layout_panels(&arena, problem, rows);
}

size_t gpc_cpu_screen_index_bytes(const gpc_problem *problem, uint32_t rows) {
    gpc_arena arena = gpc_arena_at(NULL);
    layout_panels(&arena, problem, rows);
    return arena.used;
}

static void choose_frame(const gpc_points *ref, gpc_scaling frame) {
    double radii[GPC_SCALING_SAMPLES] = {0};
    for (uint32_t c = 0; c < ref->columns; c++) {
        frame.centre[c] = gpc_scaling_centre(ref, c);
        for (uint32_t i = 0; i < GPC_SCALING_SAMPLES; i++)
            radii[i] = gpc_greater(fabs(gpc_scaling_sample(ref, i, c) - frame.centre[c]), radii[i]);
    }
    *frame.scale = gpc_scaling_scale(radii);
}

typedef struct packing {
    const gpc_kernels *kernels;
    gpc_points ref;
    gpc_rounding rounding;
    panels panels;
} packing;

static void pack_span(void *context, size_t begin, size_t end, unsigned thread) {
    const packing *p = context;
    for (size_t row = begin * GPC_PANEL_ROWS; row < end * GPC_PANEL_ROWS; row++) {
        float *to = p->panels.values + row / GPC_PANEL_ROWS * p->panels.stride + row % GPC_PANEL_ROWS;
        gpc_rounded rounded =
            p->kernels->round_row(&p->rounding, &p->ref, (uint32_t)gpc_min(row, p->ref.rows - 1),
                                  p->panels.frame.centre, *p->panels.frame.scale, to + GPC_PANEL_ROWS, GPC_PANEL_ROWS);
        *to = row < p->ref.rows ? gpc_bound_ref(&p->rounding, rounded).bias : -INFINITY;
    }
}

void gpc_cpu_screen_index(const gpc_cpu *cpu, const gpc_problem *problem, const gpc_tile *ref, void *index) {
    packing p = {cpu->kernels, gpc_tile_points(problem, ref), gpc_rounding_for(problem, false),
                 panels_at(index, problem, ref->rows)};
    choose_frame(&p.ref, p.panels.frame);
    gpc_parallel(cpu->host.threads, gpc_ceil_div(ref->rows, GPC_PANEL_ROWS), gpc_ceil_div(1 << 16, p.panels.stride),
                 pack_span, &p);
}

typedef struct screening {
    gpc_group *group;
    gpc_rounding rounding;
    gpc_obs_bound bounds[GPC_MAX_IN_GROUP];
    float limits[GPC_MAX_IN_GROUP];
    uint32_t marks[GPC_MAX_IN_GROUP];
} screening;

static uint32_t group_rows(const gpc_problem *problem) {
    size_t rows = GROUP_BYTES / (gpc_point_columns(problem) * sizeof(float) + problem->k * sizeof(gpc_topk_entry));
    if (rows < GPC_STRIP_ROWS && problem->k > 1024) return (uint32_t)gpc_max(rows, 1);
    return (uint32_t)gpc_clamp(rows / GPC_STRIP_ROWS * GPC_STRIP_ROWS, GPC_STRIP_ROWS, GPC_MAX_IN_GROUP);
}

static size_t strips_bytes(const gpc_problem *problem, uint32_t rows) {
    return gpc_round_up(rows, GPC_STRIP_ROWS) * gpc_point_columns(problem) * sizeof(float);
}

static void set_limit(screening *s, uint32_t member) {
    s->limits[member] = gpc_score_limit(&s->rounding, &s->bounds[member], s->group->heaps[member].worst_key);
}

/* A short strip repeats its last row. */
static void round_group(screening *s, gpc_scaling frame) {
    const gpc_group *group = s->group;
    size_t columns = group->obs.columns;
    bool product = s->rounding.product;
    for (uint32_t place = 0; place < gpc_round_up(group->count, GPC_STRIP_ROWS); place++) {
        uint32_t member = (uint32_t)gpc_min(place, group->count - 1), inner = place % GPC_STRIP_ROWS;
        gpc_obs_sums sums = {0};
        for (size_t c = 0; product && c < columns; c++)
            gpc_obs_sums_add(&sums, group->points[member * columns + c], frame.centre[c]);
        gpc_rounded rounded = group->cpu->kernels->round_row(
            &s->rounding, &group->obs, group->first + member, product ? NULL : frame.centre,
            product ? gpc_obs_stretch(sums) : *frame.scale, (float *)group->room + (place - inner) * columns + inner,
            GPC_STRIP_ROWS);
        s->bounds[member] = gpc_bound_obs(&s->rounding, rounded, sums, *frame.scale);
        s->limits[place] = INFINITY;
        set_limit(s, member);
    }
}

/* Returns how many keys it computed. */
static uint64_t settle(screening *s, uint32_t first) {
    gpc_group *group = s->group;
    gpc_metric metric = group->tile_pair->problem.metric.id;
    uint64_t keys = 0;
    uint32_t crowded = 0;
    for (uint32_t member = 0; member < group->count; member++)
        crowded += s->marks[member] && __builtin_popcount(s->marks[member]) >= MANY_MARKS;
    bool widened = crowded > group->count / 8; /* enough to pay for it */
    if (widened) gpc_group_fill_panel(group, first);
    for (uint32_t member = 0; member < group->count; member++) {
        uint32_t marks = s->marks[member];
        if (!marks) continue;
        if (widened && __builtin_popcount(marks) >= MANY_MARKS) {
            gpc_group_scan_panel(group, member, first);
            keys += gpc_min(GPC_PANEL_ROWS, group->ref.rows - first);
            marks = 0;
        }
        for (const double *point = group->points + (size_t)member * group->obs.columns; marks;
             marks &= marks - 1, keys++) {
            uint32_t row = first + gpc_lowest_bit(marks);
            gpc_group_offer(group, member, group->cpu->kernels->key(metric, point, &group->ref, row), row);
        }
        set_limit(s, member);
    }
    return keys;
}

static uint64_t search(gpc_group *group, uint32_t begin, uint32_t end) {
    const gpc_problem *problem = &group->tile_pair->problem;
    panels ref = panels_at(group->tile_pair->index, problem, group->ref.rows);
    screening s = {group, gpc_rounding_for(problem, false)};
    round_group(&s, ref.frame);
    uint64_t keys = 0;
    for (uint32_t first = begin, useless = 0; first < end && !gpc_cpu_cancelled(group->cpu); first += GPC_PANEL_ROWS) {
        group->cpu->kernels->screen(group->room, group->count, ref.values + first / GPC_PANEL_ROWS * ref.stride,
                                    group->ref.columns, s.limits, s.marks);
        uint64_t settled = settle(&s, first);
        keys += settled;
        /* While the scores rule out next to nothing, most panels go without them. */
        useless = settled > group->count * GPC_PANEL_ROWS * 7 / 8 ? useless + 1 : 0;
        uint32_t next = first + GPC_PANEL_ROWS, skipped = (uint32_t)gpc_min(useless / 2, MAX_SKIPPED) * GPC_PANEL_ROWS;
        if (!skipped || next >= end) continue;
        keys += gpc_scan_sweeper.search(group, next, (uint32_t)gpc_min(next + skipped, end));
        for (uint32_t member = 0; member < group->count; member++) set_limit(&s, member);
        first += skipped;
    }
    return keys;
}

const gpc_sweeper gpc_screen_sweeper = {group_rows, strips_bytes, search};
