/* Builds the k-d tree on the CPU. The top levels come from a sample; the rows are then sorted into the buckets under
 * them, and each thread finishes whole buckets, which fit its cache, with exact medians. */
#include "cpu/kernels.h"

enum { MAX_TOP_LEVELS = 9, BUCKET_LEVELS = 9, SAMPLES_IN_BUCKET = 64, AXIS_SAMPLES = 64 };

typedef struct build {
    const gpc_cpu *cpu;
    gpc_points ref;
    gpc_tree tree;
    uint32_t top_levels;
    const gpc_leaf_and_row *items;
} build;

size_t gpc_cpu_tree_build_work_bytes(const gpc_problem *problem, uint32_t rows, unsigned threads) {
    gpc_arena arena = gpc_arena_at(NULL);
    gpc_leaf_sort_layout(&arena, rows, threads);
    return arena.used;
}

GPC_INLINE uint32_t widest_axis(gpc_word *points, uint32_t begin, uint32_t end, int columns) {
    uint32_t widest = 0, step = (end - begin) / AXIS_SAMPLES + 1;
    double most = 0;
    for (int c = 0; c < columns; c++) {
        double low = INFINITY, high = -INFINITY;
        for (uint32_t index = begin; index < end; index += step) {
            low = gpc_lesser(gpc_point_at(points, index, columns)[c].value, low);
            high = gpc_greater(gpc_point_at(points, index, columns)[c].value, high);
        }
        widest = high - low > most ? (uint32_t)c : widest;
        most = gpc_greater(high - low, most);
    }
    return widest;
}

GPC_INLINE void swap_points(gpc_word *points, uint32_t a, uint32_t b, int columns) {
    gpc_word held[GPC_TREE_MAX_COLUMNS + 1];
    size_t bytes = gpc_point_words(columns) * sizeof *held;
    memcpy(held, gpc_point_at(points, a, columns), bytes);
    memmove(gpc_point_at(points, a, columns), gpc_point_at(points, b, columns), bytes);
    memcpy(gpc_point_at(points, b, columns), held, bytes);
}

/* Quickselect. Every point is swapped whether it moves or not, which is cheaper than a branch that guesses. */
GPC_INLINE gpc_plane split_at(gpc_word *points, uint32_t begin, uint32_t middle, uint32_t end, int columns) {
    gpc_plane plane = {.axis = widest_axis(points, begin, end, columns)};
    for (uint32_t round = 0; begin < end; round++) {
        swap_points(points, begin + gpc_scramble(begin + end + round) % (end - begin), end - 1, columns);
        const gpc_word *pivot = gpc_point_at(points, end - 1, columns);
        plane.value = pivot[plane.axis].value;
        plane.row = pivot[columns].row;
        uint32_t border = begin;
        for (uint32_t index = begin; index < end - 1; index++) {
            const gpc_word *point = gpc_point_at(points, index, columns);
            bool left = gpc_precedes(point[plane.axis].value, point[columns].row, plane.value, plane.row);
            swap_points(points, index, border, columns);
            border += left;
        }
        swap_points(points, border, end - 1, columns);
        if (border == middle) break;
        if (border < middle)
            begin = border + 1;
        else
            end = border;
    }
    return plane;
}

/* Splits the points under `node` for `levels` more levels. With `finish`, those end in the leaves. */
static void split(const build *b, uint32_t node, uint32_t levels, uint32_t begin, uint32_t end, bool finish) {
    if (levels == 0) {
        if (finish) b->tree.starts[node - (1U << b->tree.depth)] = begin;
        return;
    }
    if (end - begin > 1U << 16 && gpc_cpu_cancelled(b->cpu)) return;
    uint32_t middle = begin + (end - begin) / 2;
#define SPLIT(columns) b->tree.planes[node] = split_at(b->tree.points, begin, middle, end, columns)
    GPC_WITH_TREE_COLUMNS(b->ref.columns, SPLIT)
    split(b, 2 * node, levels - 1, begin, middle, finish);
    split(b, 2 * node + 1, levels - 1, middle, end, finish);
}

static void store_point(const build *b, uint32_t index, uint32_t row) {
#define STORE(columns) gpc_point_store(gpc_point_at(b->tree.points, index, columns), &b->ref, row, columns)
    GPC_WITH_TREE_COLUMNS(b->ref.columns, STORE)
}

static uint32_t bucket_start(const build *b, size_t bucket) {
    uint32_t low = 0, high = b->ref.rows;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (gpc_leaf_of(b->items[middle]) < bucket)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void split_bucket(void *context, size_t bucket, size_t next, unsigned thread) {
    const build *b = context;
    if (gpc_cpu_cancelled(b->cpu)) return;
    uint32_t begin = bucket_start(b, bucket), end = bucket_start(b, next);
    for (uint32_t index = begin; index < end; index++) store_point(b, index, gpc_row_of(b->items[index]));
    split(b, (1U << b->top_levels) + (uint32_t)bucket, b->tree.depth - b->top_levels, begin, end, true);
}

static void fit_bucket(void *context, size_t bucket, size_t next, unsigned thread) {
    const build *b = context;
    uint32_t levels = b->tree.depth - b->top_levels, root = (1U << b->top_levels) + (uint32_t)bucket;
    int columns = (int)b->ref.columns;
    for (size_t leaf = bucket << levels; leaf < next << levels; leaf++) {
#define FIT(columns) gpc_tree_fit_leaf(&b->tree, (uint32_t)leaf, columns)
        GPC_WITH_TREE_COLUMNS(columns, FIT)
    }
    while (levels--)
        for (uint32_t node = root << levels; node < (root + 1) << levels; node++)
            gpc_tree_fit_node(&b->tree, node, columns);
}

void gpc_cpu_tree_build(const gpc_cpu *cpu, const gpc_problem *problem, const gpc_tile *ref, void *index, void *work) {
    gpc_arena index_arena = gpc_arena_at(index), work_arena = gpc_arena_at(work);
    build b = {
        .cpu = cpu, .ref = gpc_tile_points(problem, ref), .tree = gpc_tree_layout(&index_arena, problem, ref->rows)};
    b.top_levels = (uint32_t)gpc_clamp(b.tree.depth, BUCKET_LEVELS, BUCKET_LEVELS + MAX_TOP_LEVELS) - BUCKET_LEVELS;
    uint32_t buckets = 1U << b.top_levels,
             samples = (uint32_t)gpc_min((uint64_t)buckets * SAMPLES_IN_BUCKET, ref->rows);

    for (uint32_t i = 0; i < samples; i++) store_point(&b, i, gpc_sample_row(i, samples, ref->rows));
    split(&b, 1, b.top_levels, 0, samples, false);
    gpc_descent descent = {.points = b.ref, .planes = b.tree.planes, .depth = b.top_levels, .own_rows = true};
    b.items = gpc_sort_by_leaf(cpu, descent, gpc_leaf_sort_layout(&work_arena, ref->rows, cpu->host.threads.count));

    gpc_parallel(cpu->host.threads, buckets, 1, split_bucket, &b);
    if (gpc_cpu_cancelled(cpu)) return;
    b.tree.starts[1U << b.tree.depth] = ref->rows;
    gpc_parallel(cpu->host.threads, buckets, 1, fit_bucket, &b);
    for (uint32_t node = buckets - 1; node > 0; node--) gpc_tree_fit_node(&b.tree, node, (int)b.ref.columns);
}
