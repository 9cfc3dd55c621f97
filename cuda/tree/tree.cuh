// The GPU's k-d tree, and the launchers that build it and order rows by it.
//
// It is split in halves, as the CPU's is, but walked five levels at a time: a node has 32 children, one for each lane.
// The nodes just above the leaves are buckets. A node holds its children's boxes, and a bucket its points too, as
// float32 offsets from its own origin (core/tree_bound.h). Keys come from REF's own rows.
#pragma once

#include "core/kdtree.h"
#include "tree/norm.cuh"

namespace gpc {

// The halvings from a node to its children, and the most inner nodes on a path.
constexpr uint32_t NODE_LEVELS = 5, MAX_HEIGHT = 6;
// Buckets hold between half of this many points and this many, on average.
constexpr uint32_t BUCKET_ROWS = 768;
// Offsets are stored in quads, of four columns each. Points that packets serve are padded with zeros. Wider ones end in
// single columns instead, since padding would cost memory traffic.
constexpr uint32_t QUAD = 4, MAX_QUADS = GPC_TREE_MAX_COLUMNS / QUAD;

// A packet is 32 rows that are neighbours in the sorted order. These are the most columns and the longest lists that
// the two stages for packets serve.
constexpr uint32_t MAX_PACKET_COLUMNS = 8, MAX_SHORTLIST_K = 64, MAX_EXACT_PACKET_K = 32;

// With more columns, a packet's rows share so few leaves that packets pay only in a small REF.
constexpr uint32_t MAX_COLUMNS_FOR_ANY_REF = 6;

// The longest lists that the first stage serves. Its longest kernel is compiled only for the plain walk of points of up
// to 3 columns.
inline uint32_t max_shortlist_k(const gpc_problem &problem) {
    return gpc_point_columns(&problem) <= 3 && features_for(problem) == Features::PLAIN ? MAX_SHORTLIST_K
                                                                                        : MAX_EXACT_PACKET_K;
}

// The halvings that split so many rows into buckets.
inline uint32_t levels_to_buckets(uint32_t rows) {
    uint32_t levels = 0;
    while ((uint64_t)BUCKET_ROWS << levels < rows) levels++;
    return levels;
}

struct Tree {
    gpc_points ref;
    gpc_key_kind kind;
    gpc_tree_slack slack;
    uint32_t depth;          // There are 2^depth leaves.
    uint32_t leaf_size;      // A bucket fills as few of its leaves as this allows. Only a crowded one's are larger.
    uint32_t quads, singles; // of columns
    // Nodes are numbered level by level from the root, 0. The root's children are its last `root_children` lanes.
    uint32_t root_children, first_bucket, first_leaf;

    double *scale;
    gpc_plane *planes;     // of each halving, numbered as in core/kdtree.h
    uint32_t *starts;      // each leaf's first point, then the number of points
    uint32_t *rows;        // of each point; but with up to 3 columns, that is the last word of its offsets
    float4 *offsets;       // [quad][point], then [single][point]
    double *origins;       // [inner node][column], times the scale
    float4 *own_boxes;     // [inner node][quad][low, high], where packets serve the points
    float4 *child_boxes;   // [inner node], with [quad][low, high][lane] and then [single][low, high][lane]
    gpc_word *exact_boxes; // [node], as in core/kdtree.h
    // These two are empty unless the problem has groups.
    uint32_t *point_groups;
    gpc_group_range *group_ranges; // [node]

    // Takes the arrays of a tree of `rows` points from the arena.
    Tree(gpc_arena &arena, const gpc_problem &problem, uint32_t rows);
    // The tree of a loaded tile, in `index`.
    static Tree of(const gpc_problem &problem, const gpc_tile &ref, void *index);

    // The columns, with their padding.
    __host__ __device__ uint32_t origin_words() const { return quads * QUAD + singles; }
    // The child of an inner node that a lane holds.
    __host__ __device__ uint32_t child(uint32_t node, uint32_t lane) const {
        return node * WARP + root_children + lane - (WARP - 1);
    }
    // Whether there is one, which only the root may lack.
    __device__ bool has_child(uint32_t node, uint32_t lane) const { return node || lane + root_children >= WARP; }
    __device__ uint32_t parent(uint32_t node) const { return (node + WARP - 1 - root_children) / WARP; }

    // Where parts of the arrays begin.
    __device__ double *origin(uint32_t node) const { return origins + (size_t)node * origin_words(); }
    __device__ float *single_offsets() const { return (float *)(offsets + (size_t)quads * ref.rows); }
    __device__ float4 *child_corners(uint32_t node) const {
        return child_boxes + (size_t)node * origin_words() * (2 * WARP / QUAD);
    }
    __device__ float *single_child_sides(uint32_t node) const {
        return (float *)(child_corners(node) + quads * 2 * WARP);
    }

    // The REF row of a point.
    __device__ uint32_t row_at(uint32_t index) const {
        return __ldg(ref.columns < QUAD ? (const uint32_t *)&offsets[index].w : rows + index);
    }
    // A node's box in float64, with its lowest row.
    __device__ gpc_word *exact_box(uint32_t node) const { return exact_boxes + node * gpc_box_words((int)ref.columns); }
};

// Loads a point of at most COLUMNS columns, and fills it with zeros, which change no key.
template <int COLUMNS> __device__ void load_padded(const gpc_points &points, uint32_t row, double *point) {
    size_t first = (size_t)row * points.columns;
#define LOAD(dtype)                                                                                                    \
    GPC_UNROLL for (uint32_t c = 0; c < COLUMNS; c++) point[c] =                                                       \
        c < points.columns ? gpc_value(points.values, dtype, first + c) : 0
    GPC_WITH_DTYPE(points.dtype, LOAD)
#undef LOAD
    if (!points.scales) return;
    GPC_UNROLL
    for (uint32_t c = 0; c < COLUMNS; c++) point[c] *= points.scales[row];
}

// The buffers for sorting rows by planes.
struct SortSpace {
    uint32_t *keys[2], *rows[2], *part_starts;
    void *temporary;
    size_t temporary_bytes;

    SortSpace(gpc_arena &arena, uint32_t capacity);
};

// A sort key is the row's segment of the tile, then the part that it falls in after `levels` halvings.
struct KeyBits {
    uint32_t segment, levels;
    uint32_t segment_shift; // from a row to its segment
};

// Rows, with their sort keys.
struct SortedRows {
    const uint32_t *keys;
    uint32_t *rows;
};

// Finds the planes that split points into buckets, and sorts the rows by bucket. space.part_starts has each bucket's
// first position, then the number of rows. `parts` gets each row's bucket, unless it is null.
SortedRows sort_into_buckets(Stream &stream, const SortSpace &space, const gpc_points &points, gpc_plane *planes,
                             uint32_t *parts = nullptr);

// Sorts rows by the planes of other points.
SortedRows sort_by_planes(Stream &stream, const SortSpace &space, const gpc_points &points, const gpc_plane *planes,
                          KeyBits bits);

// Sorts `count` sorted rows again, by their groups, which become their keys.
SortedRows sort_by_group(Stream &stream, const SortSpace &space, SortedRows sorted, uint32_t count,
                         const uint32_t *groups);

// Cuts rows that are sorted by group into buckets, and leaves their starts in space.part_starts.
void cut_into_buckets(Stream &stream, const SortSpace &space, SortedRows sorted, uint32_t count, const uint32_t *parts);

// Reorders sorted OBS rows into packets. `quickly` is as for Splitter. Where they are `by_group`, no two groups mix. It
// adds to `crowded_rows` those that share their key with thousands of others.
void form_packets(Stream &stream, const gpc_points &obs, SortedRows sorted, bool quickly, bool by_group,
                  uint32_t *crowded_rows);

// The work space that tree_build needs.
size_t tree_build_work_bytes(const gpc_problem *problem, uint32_t rows, unsigned threads);
// Builds the tree of a REF tile in `index`.
void tree_build(Stream &stream, const gpc_problem &problem, const gpc_tile &ref, void *index, void *work);

} // namespace gpc
