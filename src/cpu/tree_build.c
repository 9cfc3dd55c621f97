/* Builds the k-d tree on the CPU. The top levels come from a sample; the rows are then sorted into the buckets under
 * them, and each thread finishes whole buckets, which fit its cache.
 *
 * Under --match same, points are split at medians of (group, coordinate, row). The planes then part only the median's
 * group, and only the general walk can use the tree. */
#include "cpu/kernels.h"

enum { MAX_TOP_LEVELS = 9, BUCKET_LEVELS = 9, SAMPLES_IN_BUCKET = 64, AXIS_SAMPLES = 64 };

/* A run of at least MIN_RUN equal values is kept on one side of a split, while no node gets over MAX_IMBALANCE times
 * its share of the points. */
enum { MIN_RUN = 16, MAX_IMBALANCE = 3 };

typedef struct build {
    const gpc_cpu *cpu;
    gpc_points ref;
    gpc_tree tree;
    uint32_t top_levels;
    bool even_splits;
    const gpc_leaf_and_row *items; /* The rows by their bucket, or under --match same by their group. */
    const uint32_t *groups;        /* Of each row, or NULL. */
    uint32_t level;                /* That is being split by group. */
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

/* The row's word moves as a value too, which keeps its bits. */
GPC_INLINE void swap_points(gpc_word *points, uint32_t a, uint32_t b, int columns) {
    gpc_word *one = gpc_point_at(points, a, columns), *other = gpc_point_at(points, b, columns);
    GPC_VECTORISE
    for (int c = 0; c <= columns; c++) {
        double held = one[c].value;
        one[c].value = other[c].value;
        other[c].value = held;
    }
}

/* Moves the points that precede a plane to the front, and returns where the others begin. Every point is swapped
 * whether it moves or not, which is cheaper than a branch that guesses. */
GPC_INLINE uint32_t partition(gpc_word *points, uint32_t begin, uint32_t end, gpc_plane plane, int columns) {
    uint32_t border = begin;
    for (uint32_t index = begin; index < end; index++) {
        const gpc_word *point = gpc_point_at(points, index, columns);
        bool left = gpc_precedes(point[plane.axis].value, point[columns].row, plane.value, plane.row);
        swap_points(points, index, border, columns);
        border += left;
    }
    return border;
}

/* Quickselect. */
GPC_INLINE gpc_plane split_at(gpc_word *points, uint32_t begin, uint32_t middle, uint32_t end, int columns) {
    gpc_plane plane = {.axis = widest_axis(points, begin, end, columns)};
    for (uint32_t round = 0; begin < end; round++) {
        swap_points(points, begin + gpc_scramble(begin + end + round) % (end - begin), end - 1, columns);
        const gpc_word *pivot = gpc_point_at(points, end - 1, columns);
        plane.value = pivot[plane.axis].value;
        plane.row = pivot[columns].row;
        uint32_t border = partition(points, begin, end - 1, plane, columns);
        swap_points(points, border, end - 1, columns);
        if (border == middle) break;
        if (border < middle)
            begin = border + 1;
        else
            end = border;
    }
    return plane;
}

/* Moves a split from amid a run of equal values to the run's nearer end, if neither side then has over `most` points.
 * Returns where the right side begins. Cutting through the copies of a row would leave some in a wide box with other
 * rows at every level, and walks from far around would enter all those boxes. */
static uint32_t avoid_run(const build *b, gpc_plane *plane, uint32_t begin, uint32_t middle, uint32_t end,
                          uint64_t most) {
    gpc_word *points = b->tree.points;
    int columns = (int)b->ref.columns;
    /* Quickselect leaves the median's nearest beside it, more often than not. */
    if (end - begin <= MIN_RUN || (gpc_point_at(points, middle - 1, columns)[plane->axis].value != plane->value &&
                                   gpc_point_at(points, middle + 1, columns)[plane->axis].value != plane->value))
        return middle;
    uint32_t below = 0, above = 0, count = end - begin;
    for (uint32_t index = begin; index < end; index++) {
        below += gpc_point_at(points, index, columns)[plane->axis].value < plane->value;
        above += gpc_point_at(points, index, columns)[plane->axis].value > plane->value;
    }
    uint32_t other_side = (uint32_t)gpc_max(below, above);
    if (count - below - above < MIN_RUN || !other_side || count - other_side > most) return middle;
    plane->row = below > above ? 0 : GPC_NO_TILE_ROW;
    return partition(points, begin, end, *plane, columns);
}

/* Splits the points under `node` for `levels` more levels. They are of `total` points in all, which are a sample unless
 * `finish` says that these levels end in the leaves. */
static void split(const build *b, uint32_t node, uint32_t levels, uint32_t begin, uint32_t end, uint32_t total,
                  bool finish) {
    if (levels == 0) {
        if (finish) b->tree.starts[node - (1U << b->tree.depth)] = begin;
        return;
    }
    if (end - begin > 1U << 16 && gpc_cpu_cancelled(b->cpu)) return;
    uint32_t middle = begin + (end - begin) / 2, level = (finish ? b->tree.depth : b->top_levels) - levels;
#define SPLIT(columns) b->tree.planes[node] = split_at(b->tree.points, begin, middle, end, columns)
    GPC_WITH_TREE_COLUMNS(b->ref.columns, SPLIT)
    if (!b->even_splits)
        middle =
            avoid_run(b, &b->tree.planes[node], begin, middle, end, (uint64_t)MAX_IMBALANCE * total >> (level + 1));
    split(b, 2 * node, levels - 1, begin, middle, total, finish);
    split(b, 2 * node + 1, levels - 1, middle, end, total, finish);
}

static void store_point(const build *b, uint32_t index, uint32_t row) {
#define STORE(columns) gpc_point_store(gpc_point_at(b->tree.points, index, columns), &b->ref, row, columns)
    GPC_WITH_TREE_COLUMNS(b->ref.columns, STORE)
}

/* The first item from `low` to `high` whose bucket or group is at least `number`. */
static uint32_t first_item_of(const build *b, uint64_t number, uint32_t low, uint32_t high) {
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (gpc_leaf_of(b->items[middle]) < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void split_bucket(void *context, size_t bucket, size_t next, unsigned thread) {
    const build *b = context;
    if (gpc_cpu_cancelled(b->cpu)) return;
    uint32_t begin = first_item_of(b, bucket, 0, b->ref.rows), end = first_item_of(b, next, begin, b->ref.rows);
    for (uint32_t index = begin; index < end; index++) store_point(b, index, gpc_row_of(b->items[index]));
    split(b, (1U << b->top_levels) + (uint32_t)bucket, b->tree.depth - b->top_levels, begin, end, b->ref.rows, true);
}

static void split_by_sample(build *b, gpc_leaf_sort_space space) {
    uint32_t buckets = 1U << b->top_levels,
             samples = (uint32_t)gpc_min((uint64_t)buckets * SAMPLES_IN_BUCKET, b->ref.rows);
    for (uint32_t i = 0; i < samples; i++) store_point(b, i, gpc_sample_row(i, samples, b->ref.rows));
    split(b, 1, b->top_levels, 0, samples, samples, false);
    gpc_descent descent = {.points = b->ref, .planes = b->tree.planes, .depth = b->top_levels, .own_rows = true};
    b->items = gpc_sort_by_leaf(b->cpu, descent, space);
    gpc_parallel(b->cpu->host.threads, buckets, 1, split_bucket, b);
}

/* Where the n-th node of a level begins, if all are equally large. */
static uint32_t even_start(const build *b, uint64_t n, uint32_t level) { return (uint32_t)(n * b->ref.rows >> level); }

static void store_sorted(void *context, size_t begin, size_t end, unsigned thread) {
    const build *b = context;
    for (size_t index = begin; index < end; index++) store_point(b, (uint32_t)index, gpc_row_of(b->items[index]));
}

/* Points move only within their group, so the items go on telling the group at each place. */
static void split_level(void *context, size_t first, size_t last, unsigned thread) {
    const build *b = context;
    for (size_t n = first; n < last && !gpc_cpu_cancelled(b->cpu); n++) {
        uint32_t middle = even_start(b, 2 * n + 1, b->level + 1), group = gpc_leaf_of(b->items[middle]);
        uint32_t begin = first_item_of(b, group, even_start(b, n, b->level), middle);
        uint32_t end = first_item_of(b, group + (uint64_t)1, middle, even_start(b, n + 1, b->level));
        b->tree.planes[((size_t)1 << b->level) + n] = split_at(b->tree.points, begin, middle, end, (int)b->ref.columns);
    }
}

static void split_by_group(build *b, gpc_leaf_sort_space space) {
    enum { SPAN_ROWS = 1 << 14 };
    gpc_threads threads = b->cpu->host.threads;
    uint32_t used_bits = 1;
    for (uint32_t row = 0; row < b->ref.rows; row++) {
        space.items[row] = (gpc_leaf_and_row)b->groups[row] << 32 | row;
        used_bits |= b->groups[row];
    }
    b->items = gpc_sort_items(b->cpu, space, b->ref.rows, 32 - (uint32_t)__builtin_clz(used_bits));
    gpc_parallel(threads, b->ref.rows, SPAN_ROWS, store_sorted, b);
    for (b->level = 0; b->level < b->tree.depth; b->level++)
        gpc_parallel(threads, (size_t)1 << b->level, gpc_ceil_div(SPAN_ROWS, b->ref.rows >> b->level), split_level, b);
    for (uint32_t leaf = 0; leaf < 1U << b->tree.depth; leaf++)
        b->tree.starts[leaf] = even_start(b, leaf, b->tree.depth);
}

static void fit_leaf_groups(const build *b, uint32_t leaf) {
    gpc_group_range range = gpc_empty_group_range();
    for (uint32_t index = b->tree.starts[leaf]; index < b->tree.starts[leaf + 1]; index++) {
        uint32_t group = b->groups[gpc_point_at(b->tree.points, index, (int)b->ref.columns)[b->ref.columns].row];
        range = gpc_join_group_ranges(range, (gpc_group_range){group, group});
    }
    b->tree.group_ranges[(1U << b->tree.depth) + leaf] = range;
}

static void fit_node(const build *b, uint32_t node) {
    gpc_group_range *ranges = b->tree.group_ranges;
    gpc_tree_fit_node(&b->tree, node, (int)b->ref.columns);
    if (b->groups) ranges[node] = gpc_join_group_ranges(ranges[2 * node], ranges[2 * node + 1]);
}

static void fit_bucket(void *context, size_t bucket, size_t next, unsigned thread) {
    const build *b = context;
    uint32_t levels = b->tree.depth - b->top_levels, root = (1U << b->top_levels) + (uint32_t)bucket;
    int columns = (int)b->ref.columns;
    for (size_t leaf = bucket << levels; leaf < next << levels; leaf++) {
#define FIT(columns) gpc_tree_fit_leaf(&b->tree, (uint32_t)leaf, columns)
        GPC_WITH_TREE_COLUMNS(columns, FIT)
        if (b->groups) fit_leaf_groups(b, (uint32_t)leaf);
    }
    while (levels--)
        for (uint32_t node = root << levels; node < (root + 1) << levels; node++) fit_node(b, node);
}

void gpc_cpu_tree_build(const gpc_cpu *cpu, const gpc_problem *problem, const gpc_tile *ref, void *index, void *work) {
    gpc_arena index_arena = gpc_arena_at(index), work_arena = gpc_arena_at(work);
    build b = {.cpu = cpu,
               .ref = gpc_tile_points(problem, ref),
               .tree = gpc_tree_layout(&index_arena, problem, ref->rows),
               .even_splits = problem->even_splits,
               .groups = ref->attributes.groups};
    b.top_levels = (uint32_t)gpc_clamp(b.tree.depth, BUCKET_LEVELS, BUCKET_LEVELS + MAX_TOP_LEVELS) - BUCKET_LEVELS;
    uint32_t buckets = 1U << b.top_levels;
    (problem->filter.match == GPC_SAME_GROUP ? split_by_group : split_by_sample)(
        &b, gpc_leaf_sort_layout(&work_arena, ref->rows, cpu->host.threads.count));
    if (gpc_cpu_cancelled(cpu)) return;
    b.tree.starts[1U << b.tree.depth] = ref->rows;
    gpc_parallel(cpu->host.threads, buckets, 1, fit_bucket, &b);
    for (uint32_t node = buckets - 1; node > 0; node--) fit_node(&b, node);
}
