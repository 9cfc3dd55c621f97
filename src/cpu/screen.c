/* screen on the CPU: float32 scores for every pair, and a key at once for each that reaches its limit. */
#include "cpu/brute_force.h"

#include <assert.h>

enum {
    BLOCK_BYTES = 384 << 10, /* its rounded rows and its heaps stay in the L2 cache */
    MANY_MARKS = 10,         /* of a panel: from here, all its keys cost less than these one by one */
    MAX_SKIPPED = 16
};

typedef struct panels {
    gpc_scaling scaling;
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

static size_t index_bytes(const gpc_problem *problem, uint32_t rows) {
    gpc_arena arena = gpc_arena_at(NULL);
    layout_panels(&arena, problem, rows);
    return arena.used;
}

static void choose_scaling(const gpc_points *ref, gpc_scaling scaling) {
    double radii[GPC_SCALING_SAMPLES] = {0};
    for (uint32_t c = 0; c < ref->columns; c++) {
        scaling.centre[c] = gpc_scaling_centre(ref, c);
        for (uint32_t i = 0; i < GPC_SCALING_SAMPLES; i++)
            radii[i] = gpc_greater(fabs(gpc_scaling_sample(ref, i, c) - scaling.centre[c]), radii[i]);
    }
    *scaling.scale = gpc_scaling_scale(radii);
}

typedef struct packing {
    const gpc_kernels *kernels;
    const gpc_tile *tile;
    gpc_points ref;
    gpc_rounding rounding;
    panels panels;
} packing;

static void pack_span(void *context, size_t begin, size_t end, unsigned thread) {
    const packing *p = context;
    for (size_t row = begin * GPC_PANEL_ROWS; row < end * GPC_PANEL_ROWS; row++) {
        float *to = p->panels.values + row / GPC_PANEL_ROWS * p->panels.stride + row % GPC_PANEL_ROWS;
        gpc_rounded rounded = p->kernels->round_row(
            &p->rounding, &p->ref, gpc_row_in_order(p->tile, (uint32_t)gpc_min(row, p->ref.rows - 1)),
            p->panels.scaling.centre, *p->panels.scaling.scale, to + GPC_PANEL_ROWS, GPC_PANEL_ROWS);
        *to = row < p->ref.rows ? gpc_bound_ref(&p->rounding, rounded).bias : -INFINITY;
    }
}

static void build_index(const gpc_cpu *cpu, const gpc_problem *problem, const gpc_tile *ref, void *index, void *work) {
    packing p = {.kernels = cpu->kernels,
                 .tile = ref,
                 .ref = gpc_tile_points(problem, ref),
                 .rounding = gpc_rounding_for(problem, false),
                 .panels = panels_at(index, problem, ref->rows)};
    choose_scaling(&p.ref, p.panels.scaling);
    gpc_parallel(cpu->host.threads, gpc_ceil_div(ref->rows, GPC_PANEL_ROWS), gpc_ceil_div(1 << 16, p.panels.stride),
                 pack_span, &p);
}

typedef struct screening {
    gpc_query_block *block;
    gpc_rounding rounding;
    gpc_obs_bound bounds[GPC_MAX_BLOCK_ROWS];
    float limits[GPC_MAX_BLOCK_ROWS];
    uint32_t marks[GPC_MAX_BLOCK_ROWS];
} screening;

static uint32_t block_rows(const gpc_problem *problem) {
    size_t rows = BLOCK_BYTES / (gpc_point_columns(problem) * sizeof(float) + problem->k * sizeof(gpc_topk_entry));
    if (rows < GPC_STRIP_ROWS && problem->k > 1024) return (uint32_t)gpc_max(rows, 1);
    return (uint32_t)gpc_clamp(rows / GPC_STRIP_ROWS * GPC_STRIP_ROWS, GPC_STRIP_ROWS, GPC_MAX_BLOCK_ROWS);
}

static size_t strips_bytes(const gpc_problem *problem, uint32_t rows) {
    return gpc_round_up(rows, GPC_STRIP_ROWS) * gpc_point_columns(problem) * sizeof(float);
}

static void set_limit(screening *s, uint32_t query) {
    s->limits[query] = gpc_score_limit(&s->rounding, &s->bounds[query], s->block->heaps[query].worst_key);
}

/* A short strip repeats its last row. */
static void round_block(screening *s, gpc_scaling scaling) {
    const gpc_query_block *block = s->block;
    size_t columns = block->obs.columns;
    bool product = s->rounding.product;
    for (uint32_t index = 0; index < gpc_round_up(block->count, GPC_STRIP_ROWS); index++) {
        uint32_t query = (uint32_t)gpc_min(index, block->count - 1), inner = index % GPC_STRIP_ROWS;
        gpc_obs_sums sums = {0};
        for (size_t c = 0; product && c < columns; c++)
            gpc_obs_sums_add(&sums, block->points[query * columns + c], scaling.centre[c]);
        gpc_rounded rounded = block->cpu->kernels->round_row(
            &s->rounding, &block->obs, block->rows[query], product ? NULL : scaling.centre,
            product ? gpc_obs_scale(sums) : *scaling.scale, (float *)block->space + (index - inner) * columns + inner,
            GPC_STRIP_ROWS);
        s->bounds[query] = gpc_bound_obs(&s->rounding, rounded, sums, *scaling.scale);
        s->limits[index] = INFINITY;
        set_limit(s, query);
    }
}

/* Clears the marks of the pairs that the filter rules out, which then need no keys. */
static void apply_filter(screening *s, uint32_t first) {
    const gpc_query_block *block = s->block;
    for (uint32_t query = 0; query < block->count; query++) {
        for (uint32_t rest = s->marks[query]; rest; rest &= rest - 1) {
            uint32_t row = gpc_row_in_order(&block->tile_pair->ref, first + gpc_lowest_bit(rest));
            if (!gpc_pair_passes(block->tile_pair, block->rows[query], row)) s->marks[query] ^= rest & -rest;
        }
    }
}

/* Returns how many keys it computed. */
static uint64_t refine(screening *s, uint32_t first) {
    gpc_query_block *block = s->block;
    const gpc_tile_pair *tile_pair = block->tile_pair;
    uint64_t keys = 0;
    uint32_t crowded = 0;
    for (uint32_t query = 0; query < block->count; query++)
        crowded += s->marks[query] && __builtin_popcount(s->marks[query]) >= MANY_MARKS;
    bool widened = crowded > block->count / 8; /* enough to pay for it */
    if (widened) gpc_block_fill_panel(block, first);
    for (uint32_t query = 0; query < block->count; query++) {
        uint32_t marks = s->marks[query];
        if (!marks) continue;
        if (widened && __builtin_popcount(marks) >= MANY_MARKS) {
            gpc_block_scan_panel(block, query, first);
            keys += gpc_min(GPC_PANEL_ROWS, block->ref.rows - first);
            marks = 0;
        }
        for (const double *point = block->points + (size_t)query * block->obs.columns; marks;
             marks &= marks - 1, keys++) {
            uint32_t row = gpc_row_in_order(&tile_pair->ref, first + gpc_lowest_bit(marks));
            gpc_block_offer(block, query, block->cpu->kernels->key(&tile_pair->problem, point, &block->ref, row), row);
        }
        set_limit(s, query);
    }
    return keys;
}

static uint64_t screen_block(gpc_query_block *block, uint32_t begin, uint32_t end) {
    const gpc_problem *problem = &block->tile_pair->problem;
    panels ref = panels_at(block->tile_pair->index, problem, block->ref.rows);
    screening s = {.block = block, .rounding = gpc_rounding_for(problem, false)};
    round_block(&s, ref.scaling);
    uint64_t keys = 0;
    for (uint32_t first = begin, useless = 0; first < end && !gpc_cpu_cancelled(block->cpu); first += GPC_PANEL_ROWS) {
        block->cpu->kernels->screen(block->space, block->count, ref.values + first / GPC_PANEL_ROWS * ref.stride,
                                    block->ref.columns, s.limits, s.marks);
        if (gpc_filter_is_set(&problem->filter)) apply_filter(&s, first);
        uint64_t computed = refine(&s, first);
        keys += computed;
        /* While the scores rule out next to nothing, most panels go without them. */
        useless = computed > block->count * GPC_PANEL_ROWS * 7 / 8 ? useless + 1 : 0;
        uint32_t next = first + GPC_PANEL_ROWS, skipped = (uint32_t)gpc_min(useless / 2, MAX_SKIPPED) * GPC_PANEL_ROWS;
        if (!skipped || next >= end) continue;
        keys += gpc_block_scan(block, next, (uint32_t)gpc_min(next + skipped, end));
        for (uint32_t query = 0; query < block->count; query++) set_limit(&s, query);
        first += skipped;
    }
    return keys;
}

static const gpc_block_kernel block_kernel = {
    .block_rows = block_rows, .space_bytes = strips_bytes, .search = screen_block};

static size_t search_work_bytes(const gpc_problem *problem, uint32_t rows, unsigned threads) {
    return gpc_brute_force_work_bytes(&block_kernel, problem, rows, threads);
}

static uint64_t search(const gpc_cpu *cpu, const gpc_tile_pair *tile_pair) {
    return gpc_brute_force(&block_kernel, cpu, tile_pair);
}

const gpc_cpu_variant gpc_cpu_screen = {
    .base = {.method = GPC_SCREEN,
             .index_bytes = index_bytes,
             .index_work_bytes = gpc_cpu_no_work,
             .search_work_bytes = search_work_bytes,
             .row_order = GPC_BY_GROUP},
    .index = build_index,
    .search = search,
};
