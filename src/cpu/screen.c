/* screen on the CPU: a score for every pair, and a key at once for each that reaches its limit.
 *
 * The scores are in int8 while that lets few pairs through in vain, and otherwise in float32. */
#include "cpu/brute_force.h"

#include <assert.h>

enum {
    BLOCK_BYTES = 384 << 10, /* its rounded rows and its heaps stay in the L2 cache */
    MANY_MARKS = 10,         /* of a panel: from here, all its keys cost less than these one by one */
    MAX_SKIPPED = 16,
    MIN_ROWS_FOR_INT8 = 4096,
    PAIRS_FOR_KEY = 64 /* int8 saves the time of one key in so many pairs */
};

/* REF in one narrow type. A value or a bias of float32 is a word too. */
typedef struct panels {
    gpc_rounding rounding;
    uint32_t *words;
    uint32_t length; /* of a row, in words; 0 if the tile lacks this type */
} panels;

typedef struct screen_index {
    gpc_scaling scaling;
    panels floats, bytes;
} screen_index;

static uint32_t *panel_at(const panels *p, size_t place) {
    return p->words + place / GPC_PANEL_ROWS * (p->length + (size_t)1) * GPC_PANEL_ROWS;
}

static panels layout_panels(gpc_arena *arena, const gpc_problem *problem, gpc_narrow_type type, uint32_t rows) {
    uint32_t columns = gpc_point_columns(problem);
    panels p = {gpc_rounding_for(problem, type), .length = type == GPC_NARROW_I8 ? gpc_words_for(columns) : columns};
    size_t overread = type == GPC_NARROW_I8 ? GPC_AMX_WORDS * GPC_PANEL_ROWS : 0;
    p.words = GPC_TAKE(arena, uint32_t, gpc_round_up(rows, GPC_PANEL_ROWS) * (p.length + (size_t)1) + overread);
    return p;
}

static screen_index layout_index(gpc_arena *arena, const gpc_problem *problem, uint32_t rows) {
    screen_index index = {gpc_scaling_layout(arena, problem)};
    index.floats = layout_panels(arena, problem, GPC_NARROW_F32, rows);
    if (gpc_screen_tries_int8(problem, rows, MIN_ROWS_FOR_INT8))
        index.bytes = layout_panels(arena, problem, GPC_NARROW_I8, rows);
    return index;
}

static screen_index index_at(const gpc_cpu *cpu, void *memory, const gpc_problem *problem, uint32_t rows) {
    assert(memory);
    gpc_arena arena = gpc_arena_at(memory);
    screen_index index = layout_index(&arena, problem, rows);
    if (!cpu->kernels->integers->int8_pays && problem->int8_use != GPC_INT8_ALWAYS) index.bytes.length = 0;
    return index;
}

static size_t index_bytes(const gpc_problem *problem, uint32_t rows) {
    gpc_arena arena = gpc_arena_at(NULL);
    layout_index(&arena, problem, rows);
    return arena.used;
}

static void choose_scaling(const gpc_points *ref, gpc_scaling scaling) {
    double radii[GPC_SCALING_SAMPLES] = {0};
    for (uint32_t c = 0; c < ref->columns; c++) {
        scaling.centre[c] = gpc_scaling_centre(ref, c);
        for (uint32_t i = 0; i < GPC_SCALING_SAMPLES; i++)
            radii[i] = gpc_greater(fabs(gpc_scaling_sample(ref, i, c) - scaling.centre[c]), radii[i]);
    }
    gpc_scaling_set_scales(scaling, radii);
}

typedef struct packing {
    const gpc_kernels *kernels;
    const gpc_tile *tile;
    gpc_points ref;
    screen_index index;
} packing;

static void pack_row(const packing *p, const panels *to, size_t place) {
    uint32_t *head = panel_at(to, place) + place % GPC_PANEL_ROWS;
    gpc_rounded rounded = p->kernels->round_row(
        &to->rounding, &p->ref, gpc_row_in_order(p->tile, (uint32_t)gpc_min(place, p->ref.rows - 1)),
        p->index.scaling.centre, gpc_scale_for(&to->rounding, p->index.scaling), head + GPC_PANEL_ROWS, GPC_PANEL_ROWS);
    *head = gpc_bias_word(&to->rounding, place < p->ref.rows ? gpc_bound_ref(&to->rounding, rounded).bias : -INFINITY);
}

static void pack_span(void *context, size_t begin, size_t end, unsigned thread) {
    const packing *p = context;
    for (size_t place = begin * GPC_PANEL_ROWS; place < end * GPC_PANEL_ROWS; place++) {
        pack_row(p, &p->index.floats, place);
        if (p->index.bytes.length) pack_row(p, &p->index.bytes, place);
    }
}

static void build_index(const gpc_cpu *cpu, const gpc_problem *problem, const gpc_tile *ref, void *index, void *work) {
    packing p = {cpu->kernels, ref, gpc_tile_points(problem, ref), index_at(cpu, index, problem, ref->rows)};
    choose_scaling(&p.ref, p.index.scaling);
    gpc_parallel(cpu->host.threads, gpc_ceil_div(ref->rows, GPC_PANEL_ROWS),
                 gpc_ceil_div((1 << 16) / GPC_PANEL_ROWS, p.ref.columns), pack_span, &p);
}

typedef struct screening {
    gpc_query_block *block;
    gpc_scaling scaling;
    const panels *ref; /* in the type that the block is rounded to */
    gpc_obs_bound bounds[GPC_MAX_BLOCK_ROWS];
    float limits[GPC_MAX_BLOCK_ROWS];
    int32_t whole_limits[GPC_MAX_BLOCK_ROWS];
    uint32_t marks[GPC_MAX_BLOCK_ROWS];
    uint64_t keys, keys_in_vain;
} screening;

static uint32_t block_rows(const gpc_problem *problem) {
    size_t rows = BLOCK_BYTES / (gpc_point_columns(problem) * sizeof(float) + problem->k * sizeof(gpc_topk_entry));
    if (rows < GPC_STRIP_ROWS && problem->k > 1024) return (uint32_t)gpc_max(rows, 1);
    return (uint32_t)gpc_clamp(rows / GPC_STRIP_ROWS * GPC_STRIP_ROWS, GPC_STRIP_ROWS, GPC_MAX_BLOCK_ROWS);
}

static size_t strips_bytes(const gpc_problem *problem, uint32_t rows) {
    uint32_t columns = gpc_point_columns(problem);
    size_t for_amx = gpc_round_up(rows, GPC_AMX_ROWS) * gpc_round_up(gpc_words_for(columns), GPC_AMX_WORDS);
    return gpc_max(gpc_round_up(rows, GPC_STRIP_ROWS) * (columns + 1), for_amx) * sizeof(uint32_t);
}

static bool is_int8(const screening *s) { return s->ref->rounding.type == GPC_NARROW_I8; }

static void set_limit(screening *s, uint32_t query) {
    s->limits[query] = gpc_score_limit(&s->ref->rounding, &s->bounds[query], s->block->heaps[query].worst_key);
    if (is_int8(s)) s->whole_limits[query] = (int32_t)floorf(s->limits[query]);
}

static uint32_t sum_of_bytes(const uint32_t *words, size_t length) {
    int32_t sum = 0;
    for (size_t w = 0; w < length; w++)
        for (size_t i = 0; i < sizeof *words; i++) sum += ((const int8_t *)(words + w * GPC_STRIP_ROWS))[i];
    return (uint32_t)sum;
}

/* Rounds one of the block's rows, with its words `stride` apart, and sets its bound and its limit. */
static void round_query(screening *s, uint32_t query, uint32_t *to, size_t stride) {
    const gpc_query_block *block = s->block;
    const gpc_rounding *rounding = &s->ref->rounding;
    size_t columns = block->obs.columns;
    double scale = gpc_scale_for(rounding, s->scaling);
    gpc_obs_sums sums = {0};
    for (size_t c = 0; rounding->product && c < columns; c++)
        gpc_obs_sums_add(&sums, block->points[query * columns + c], s->scaling.centre[c]);
    gpc_rounded rounded = block->cpu->kernels->round_row(
        rounding, &block->obs, block->rows[query], rounding->product ? NULL : s->scaling.centre,
        rounding->product ? gpc_obs_scale(rounding, sums) : scale, to, stride);
    s->bounds[query] = gpc_bound_obs(rounding, rounded, sums, scale);
    set_limit(s, query);
}

/* A short strip is filled up with zeros that reach no limit. */
static void round_into_strips(screening *s) {
    size_t heads = is_int8(s), length = s->ref->length, rows = gpc_round_up(s->block->count, GPC_STRIP_ROWS);
    uint32_t *strips = memset(s->block->space, 0, rows * (length + heads) * sizeof *strips);
    for (uint32_t query = 0; query < rows; query++) {
        uint32_t inner = query % GPC_STRIP_ROWS, *head = strips + (query - inner) * (length + heads) + inner;
        s->limits[query] = INFINITY;
        s->whole_limits[query] = INT32_MAX;
        if (query < s->block->count) round_query(s, query, head + heads * GPC_STRIP_ROWS, GPC_STRIP_ROWS);
        if (heads) *head = sum_of_bytes(head + GPC_STRIP_ROWS, length);
    }
}

static void round_for_amx(screening *s) {
    size_t length = gpc_round_up(s->ref->length, GPC_AMX_WORDS);
    uint32_t *rows = memset(s->block->space, 0, gpc_round_up(s->block->count, GPC_AMX_ROWS) * length * sizeof *rows);
    for (uint32_t query = 0; query < s->block->count; query++) round_query(s, query, rows + query * length, 1);
}

/* Rounds the block to the type of some panels. */
static void round_block(screening *s, const panels *ref) {
    s->ref = ref;
    if (is_int8(s) && s->block->cpu->kernels->amx_screen)
        round_for_amx(s);
    else
        round_into_strips(s);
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

/* Gives keys to the marked pairs of a panel. */
static void refine(screening *s, uint32_t first) {
    gpc_query_block *block = s->block;
    const gpc_tile_pair *tile_pair = block->tile_pair;
    uint32_t crowded = 0;
    for (uint32_t query = 0; query < block->count; query++)
        crowded += s->marks[query] && __builtin_popcount(s->marks[query]) >= MANY_MARKS;
    bool widened = crowded > block->count / 8; /* enough to pay for it */
    if (widened) gpc_block_fill_panel(block, first);
    for (uint32_t query = 0; query < block->count; query++) {
        uint32_t marks = s->marks[query];
        if (!marks) continue;
        const gpc_heap *heap = &block->heaps[query];
        double before = heap->worst_key;
        if (widened && __builtin_popcount(marks) >= MANY_MARKS) {
            gpc_block_scan_panel(block, query, first);
            s->keys += gpc_min(GPC_PANEL_ROWS, block->ref.rows - first);
            s->keys_in_vain += before < INFINITY ? MANY_MARKS : 0;
            marks = 0;
        }
        for (const double *point = block->points + (size_t)query * block->obs.columns; marks; marks &= marks - 1) {
            uint32_t row = gpc_row_in_order(&tile_pair->ref, first + gpc_lowest_bit(marks));
            double key = block->cpu->kernels->key(&tile_pair->problem, point, &block->ref, row);
            gpc_block_offer(block, query, key, row);
            s->keys++;
            s->keys_in_vain += key > before;
        }
        if (heap->worst_key != before) set_limit(s, query);
    }
}

static void screen_panel(screening *s, uint32_t first) {
    const gpc_query_block *block = s->block;
    const gpc_kernels *kernels = block->cpu->kernels;
    const uint32_t *panel = panel_at(s->ref, first);
    gpc_int8_screen *int8_screen = kernels->amx_screen ? kernels->amx_screen : kernels->integers->screen;
    if (is_int8(s))
        int8_screen(block->space, block->count, panel, s->ref->length, s->whole_limits, s->marks);
    else
        kernels->screen(block->space, block->count, (const float *)panel, s->ref->length, s->limits, s->marks);
    if (gpc_filter_is_set(&block->tile_pair->problem.filter)) apply_filter(s, first);
    refine(s, first);
}

/* Screens in int8 until the keys in vain have lately cost clearly more than it saved. Returns where it stopped. */
static uint32_t screen_in_int8(screening *s, const panels *ref, uint32_t first, uint32_t end) {
    const gpc_query_block *block = s->block;
    /* A few rows wait for REF to come from memory, so int8 saves them more for each pair. */
    int64_t pairs_for_key = (int64_t)gpc_min(PAIRS_FOR_KEY, 2 * (uint64_t)block->count);
    int64_t debt = 0, most_debt = (16 + 4 * (int64_t)block->count) * PAIRS_FOR_KEY;
    if (block->tile_pair->problem.int8_use == GPC_INT8_ALWAYS) most_debt = INT64_MAX;
    round_block(s, ref);
    for (; first < end && debt <= most_debt && !gpc_cpu_cancelled(block->cpu); first += GPC_PANEL_ROWS) {
        s->keys_in_vain = 0;
        screen_panel(s, first);
        debt += (int64_t)s->keys_in_vain * pairs_for_key - (int64_t)block->count * GPC_PANEL_ROWS;
        if (debt < 0) debt = 0;
    }
    return first;
}

/* While the scores rule out next to nothing, most panels go without them. */
static void screen_in_floats(screening *s, const panels *ref, uint32_t first, uint32_t end) {
    gpc_query_block *block = s->block;
    round_block(s, ref);
    for (uint32_t useless = 0; first < end && !gpc_cpu_cancelled(block->cpu); first += GPC_PANEL_ROWS) {
        uint64_t before = s->keys;
        screen_panel(s, first);
        useless = s->keys - before > block->count * GPC_PANEL_ROWS * 7 / 8 ? useless + 1 : 0;
        uint32_t next = first + GPC_PANEL_ROWS, skipped = (uint32_t)gpc_min(useless / 2, MAX_SKIPPED) * GPC_PANEL_ROWS;
        if (!skipped || next >= end) continue;
        s->keys += gpc_block_scan(block, next, (uint32_t)gpc_min(next + skipped, end));
        for (uint32_t query = 0; query < block->count; query++) set_limit(s, query);
        first += skipped;
    }
}

/* Thresholds tighten as the search goes on, so where int8 has failed it is tried again, after twice as long
 * each time. */
static uint64_t screen_block(gpc_query_block *block, uint32_t begin, uint32_t end) {
    screen_index index = index_at(block->cpu, block->tile_pair->index, &block->tile_pair->problem, block->ref.rows);
    screening s = {.block = block, .scaling = index.scaling};
    for (uint64_t wait = index.bytes.length ? MIN_ROWS_FOR_INT8 / 2 : end;
         begin < end && !gpc_cpu_cancelled(block->cpu); wait *= 2) {
        if (index.bytes.length) begin = screen_in_int8(&s, &index.bytes, begin, end);
        uint32_t until = (uint32_t)gpc_min(begin + wait, end);
        if (begin < until) screen_in_floats(&s, &index.floats, begin, until);
        begin = until;
    }
    return s.keys;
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
