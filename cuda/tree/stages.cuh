// What the three stages of a tree search share. Each hands the rows that it cannot settle to a later one: first
// tree/shortlist.cu, then tree/exact_packets.cu, and last tree/single_rows.cu.
//
// A stage's warps claim work until none is left or their time slice ends, and the host launches it until all is done.
// No launch is therefore long, on any card or data, and a display's watchdog never stops one.
#pragma once

#include "common/pair_buffer.cuh"
#include "tree/tree.cuh"

namespace gpc {

// A time slice: about 20 ms at the clock of any card.
constexpr long long SLICE_CYCLES = 1 << 25;
// For fewer rows, a second sort would cost more than it can save.
constexpr uint32_t MIN_ROWS_FOR_OWN_ORDER = 1 << 20;
// The most warps that walk single rows at once.
constexpr uint32_t MAX_ROW_WARPS = 8192;
// The rank of a child that has been seen, or is not wanted.
constexpr uint32_t NO_RANK = 0xFFFFFFFF;

// A stage's items, of which the host gives some and the earlier stages list the rest.
struct Queue {
    uint32_t listed, taken;

    __host__ __device__ bool is_empty(uint32_t given) const { return taken >= given + listed; }
};

// How far a search has got.
struct Progress {
    Queue shortlists, exact_packets, rows;
    uint32_t crowded_rows; // see form_packets
    uint32_t suspended;    // walks of single rows that have been stopped, in all slices so far
};

// A packet, and the lanes whose rows are still to be searched.
struct PacketLanes {
    uint32_t packet, lanes;
};

// A walk for one row, which is `height` nodes down the tree. Several warps can share a walk: each takes only the
// buckets whose lane leaves the remainder `share` when divided by `shares`.
struct SuspendedWalk {
    uint32_t row, height, node, share, shares;
    uint32_t unseen[MAX_HEIGHT]; // the children still to be seen, of each node on the path
};

// One search of a pair of tiles.
struct TreeSearch {
    gpc_tile_pair tile_pair;
    Tree tree;
    gpc_points obs;
    PairBuffer buffer; // for radius
    Counters *counters;
    const uint32_t *sorted; // OBS's rows
    // One stage is given everything; the other two counts are 0.
    uint32_t given_shortlists, given_exact_packets, given_rows;
    uint32_t packet_steps; // the most children that a packet's walk may try
    Progress *progress;
    PacketLanes *listed_packets;
    uint32_t *listed_rows;
    // The walks that the last slice stopped, which come after `first_resumed` earlier ones, and those that this one
    // stops.
    SuspendedWalk *resumed, *suspended;
    uint32_t first_resumed, resumed_count;
    bool may_share;      // No row is left to claim, so idle warps may take parts of the resumed walks.
    uint32_t *row_locks; // a word for each OBS row

    __host__ __device__ uint32_t k() const { return tile_pair.problem.k; }
    __host__ __device__ bool nearest() const { return tile_pair.problem.goal == GPC_NEAREST; }
    __device__ double ceiling() const { return gpc_key_ceiling(tile_pair.problem.metric.id); }
    __device__ gpc_topk_entry *list(uint32_t row) const { return tile_pair.lists + (size_t)row * k(); }

    __host__ __device__ const gpc_filter &filter() const { return tile_pair.problem.filter; }
    __device__ bool uses_groups(Features of_kernel) const {
        return of_kernel == Features::GROUPS || (of_kernel == Features::GENERAL && filter().match);
    }
    __device__ bool uses_tags(Features of_kernel) const { return of_kernel == Features::GENERAL && filter().has_tags; }
    __device__ double period(uint32_t column) const { return gpc_period_of(&tile_pair.problem.periods, column); }

    // A key in the tree's scale.
    template <bool GENERAL> __device__ float scaled(double key, double scale) const {
        return gpc_scaled_key(GENERAL ? tree.kind : GPC_KEY_SUM_SQUARES, key, scale);
    }

    // Whether the first stage has failed for many rows that lie outside REF, where its planes say little. Their packets
    // are wide, and it pays to sort them by planes of their own.
    __host__ __device__ bool needs_own_order(const Progress &seen) const {
        uint32_t many = obs.rows / 16;
        return given_shortlists && k() <= MAX_EXACT_PACKET_K && obs.rows >= MIN_ROWS_FOR_OWN_ORDER &&
               seen.crowded_rows > many && seen.exact_packets.listed > many / WARP;
    }

    // The scaled key from which gpc_key_by_antipode is of use.
    __device__ float antipode_key() const {
        return gpc_metric_transform(tile_pair.problem.metric.id) == GPC_AS_STORED
                   ? INFINITY
                   : gpc_scaled_key(GPC_KEY_SUM_SQUARES, 2, *tree.scale);
    }

    // Stores one entry of a row's merged list, finished if this is the last REF tile.
    __device__ void store(uint32_t row, uint32_t rank, gpc_topk_entry entry) const {
        size_t index = (size_t)row * k() + rank;
        if (tile_pair.use.last) entry = gpc_entry_finish(&tile_pair.problem, entry);
        if (!tile_pair.fields.refs) {
            tile_pair.lists[index] = entry;
            return;
        }
        tile_pair.fields.refs[index] = entry.row;
        tile_pair.fields.distances[index] = entry.key;
    }

    // Leaves the rows of some lanes to the stage that walks single rows. The whole warp must call this.
    __device__ void list_rows(uint32_t lanes, uint32_t row) const {
        uint32_t place = reserve_places(&progress->rows.listed, lanes);
        if (lanes >> threadIdx.x % WARP & 1) listed_rows[place] = row;
    }
};

// A warp's share of a stage's queue during one time slice.
class Slice {
  public:
    __device__ Slice(Queue &queue, uint32_t given) : queue(queue), count(given + queue.listed) {
        deadline = clock64() + SLICE_CYCLES;
        has_more = __any_sync(ALL_LANES, __ldcg(&queue.taken) < count);
    }

    __device__ bool is_over() const { return __any_sync(ALL_LANES, clock64() > deadline); }

    // Whether other warps have nothing left to claim, and have had a sixteenth of the slice to finish.
    __device__ bool is_in_tail() const {
        return __any_sync(ALL_LANES, clock64() > deadline - SLICE_CYCLES / 16 * 15 && __ldcg(&queue.taken) >= count);
    }

    // Claims the next item, unless none is left or the slice is over. The first claim ignores the time, so that every
    // launch gets on. Items go one at a time, which keeps all warps in one region of the tree, and so in the L2 cache.
    __device__ bool claim(uint32_t &item) {
        if (!has_more || (has_claimed && is_over())) return false;
        has_claimed = true;
        item = __shfl_sync(ALL_LANES, threadIdx.x % WARP ? 0 : atomicAdd(&queue.taken, 1), 0);
        return item < count;
    }

  private:
    Queue &queue;
    long long deadline;
    uint32_t count;
    bool has_more, has_claimed = false;
};

// Launches as many blocks of a stage as the card holds at once, but no more than `warps` need.
inline void launch_stage(Stream &stream, void (*kernel)(TreeSearch), const TreeSearch &search, uint32_t warps,
                         unsigned block, size_t shared_bytes = 0) {
    int resident = 1;
    stream.check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, (int)block, shared_bytes));
    unsigned blocks = (unsigned)gpc_min(resident * stream.multiprocessors, gpc_ceil_div(warps, block / WARP));
    kernel<<<blocks, block, shared_bytes, stream.handle>>>(search);
}

// The order in which children are seen: by a square's upper bits, then by lane.
__device__ inline uint32_t rank_of(float square) {
    return (__float_as_uint(square) & ~(WARP - 1)) | threadIdx.x % WARP;
}

// The key of a point with another, whose coordinates `other_at` gives. Packets leave periods out, since they settle
// only rows for which those make no difference.
template <int MAX_COLUMNS, bool GENERAL, bool PERIODIC = false, class Other>
__device__ double key_of(const TreeSearch &search, const double *point, uint32_t columns, Other other_at) {
    double total = total_of<MAX_COLUMNS, GENERAL>(search.tree.kind, columns, [&](uint32_t c) {
        return PERIODIC ? gpc_periodic_gap(point[c], other_at(c), search.period(c)) : point[c] - other_at(c);
    });
    return gpc_lesser(total, search.ceiling());
}

// The least key that a point can have with any in an exact box. Rounding is monotonic, so the key's own arithmetic on
// the gaps to the box needs no slack.
template <int MAX_COLUMNS, bool GENERAL, bool PERIODIC = false>
__device__ double least_key(const TreeSearch &search, const double *point, const gpc_word *box) {
    const double2 *sides = (const double2 *)box;
    uint32_t columns = search.obs.columns;
    double key = total_of<MAX_COLUMNS, GENERAL>(search.tree.kind, columns, [&](uint32_t c) {
        return PERIODIC ? gpc_least_gap(point[c], sides[c].x, sides[c].y, search.period(c))
                        : point[c] - gpc_lesser(gpc_greater(point[c], sides[c].x), sides[c].y);
    });
    if (search.ceiling() == INFINITY) return key;
    auto farthest = [&](uint32_t c) { return gpc_greater(point[c] + sides[c].y, -(point[c] + sides[c].x)); };
    if (key > 2)
        key =
            gpc_greater(gpc_key_by_antipode(total_of<MAX_COLUMNS, false>(GPC_KEY_SUM_SQUARES, columns, farthest)), key);
    return gpc_lesser(key, search.ceiling());
}

// Runs one slice of the first stage: packets with float32 shortlists.
void search_shortlists(Stream &stream, const TreeSearch &search);
// Runs one slice of the second stage: packets with exact keys.
void search_exact_packets(Stream &stream, const TreeSearch &search);
// Runs one slice of the last stage: a warp for each row.
void search_single_rows(Stream &stream, const TreeSearch &search);

// The SuspendedWalks that a tile of so many rows needs.
inline uint32_t row_warps(uint32_t rows) { return (uint32_t)gpc_min((uint64_t)rows * WARP, MAX_ROW_WARPS); }

} // namespace gpc
