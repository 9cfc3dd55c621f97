// Computes: the last stage of a search, which serves any k and any columns: the rows that packets do not suit.
// Layout:   a warp walks for one row. Its lanes test a node's 32 children at once, or the points of four leaves. Those
//           that pass the float32 bound wait until there are enough to be given keys together.
// Bound:    instruction issue for long lists, and the L2 cache for many columns.
// Why:      a row that is far from its neighbours in OBS, or has many columns, shares few leaves with them. Such a walk
//           can be of any length, so it stops when its slice ends, and goes on in the next. The last few are then
//           shared out among all warps.
#include "tree/row_lock.cuh"
#include "tree/stages.cuh"

#include <cfloat>

namespace gpc {
namespace {

constexpr uint32_t WARPS = 4, LEAVES_AT_ONCE = 4, LANES_FOR_LEAF = WARP / LEAVES_AT_ONCE;
// The points that a lane tests at a time.
constexpr int TURNS = 2;
// A longer list is merged where it lies.
constexpr uint32_t MAX_SHARED_K = 512;

// A warp's shared memory.
struct Memory {
    float4 offset[MAX_QUADS];  // of the row, from the origin of the node that was last entered
    float4 periods[MAX_QUADS]; // only for the general walk
    uint32_t words[WARP];
    double point[GPC_TREE_MAX_COLUMNS];
    uint32_t waiting[(TURNS + 1) * WARP]; // points that need a key
    uint32_t ranks[MAX_HEIGHT - 1][WARP]; // of the children of each node above the current one
    float squares[MAX_HEIGHT - 1][WARP];
    float slacks[MAX_HEIGHT - 1][WARP];
};

static_assert(GPC_TREE_MAX_COLUMNS == WARP, "each lane loads one column");

// One row's walk. With UP_TO_3, the points have no more columns than that. With SHARED_LIST, the list is in shared
// memory.
template <bool UP_TO_3, bool SHARED_LIST, bool GENERAL> class RowWalk {
  public:
    uint64_t keys = 0;

    __device__ RowWalk(const TreeSearch &search, Memory &memory, gpc_topk_entry *shared_list)
        : search(search), tree(search.tree), m(memory), shared_list(shared_list), scale(*search.tree.scale) {
        if (GENERAL) ((float *)m.periods)[lane()] = gpc_rounded_period(search.period(lane()), scale, GPC_MAX_OFFSET);
    }

    // Searches for a row from its start, or from `place`. If the slice ends first, it suspends the walk and returns
    // false.
    __device__ __forceinline__ bool run(uint32_t obs_row, const SuspendedWalk *place, uint32_t own_share,
                                        uint32_t all_shares, const Slice &slice) {
        share = own_share, shares = all_shares;
        begin(obs_row, place);
        // The nodes of a suspended path are entered again first, since ranks are not saved.
        uint32_t path_height = place ? place->height : 0;
        bool is_finished = true;
        for (uint32_t next = 0, buckets = 0; next != NO_NODE;) {
            enter(next);
            if (height <= path_height && !(place->unseen[height - 1] >> lane() & 1)) rank = NO_RANK;
            if (height < path_height) {
                next = place->node;
                for (uint32_t h = path_height; h > height + 1; h--) next = tree.parent(next);
                continue;
            }
            path_height = 0;
            if (node >= tree.first_bucket) {
                search_bucket();
                is_finished = ++buckets % 16 || !(slice.is_over() || slice.is_in_tail());
                if (!is_finished) break;
            }
            next = next_node();
        }
        if (waiting) give_keys();
        store(is_finished);
        if (!is_finished) suspend();
        return is_finished;
    }

  private:
    static constexpr uint32_t NO_NODE = 0xFFFFFFFF, MAX_COLUMNS = UP_TO_3 ? 3 : GPC_TREE_MAX_COLUMNS;
    const TreeSearch &search;
    const Tree &tree;
    Memory &m;
    gpc_topk_entry *shared_list;
    const double scale;
    const float antipode_key = search.antipode_key();
    WarpList list;
    gpc_topk_entry worst; // the entry that a pair must precede
    float threshold;      // its scaled key
    uint32_t row, node, height, waiting, found, share, shares;
    gpc_node_filter filter;
    float slack;
    uint32_t rank; // of the lane's child
    float square;  // to that child

    __device__ static uint32_t lane() { return threadIdx.x % WARP; }
    __device__ uint32_t quads() const { return UP_TO_3 ? 1 : tree.quads; }
    __device__ uint32_t singles() const { return UP_TO_3 ? 0 : tree.singles; }
    __device__ float single_offset(uint32_t single) const { return ((const float *)(m.offset + quads()))[single]; }

    __device__ float single_period(uint32_t single) const { return ((const float *)(m.periods + quads()))[single]; }
    __device__ float4 periods_of(uint32_t quad) const { return GENERAL ? m.periods[quad] : float4{}; }

    // Takes a gap into a total, and gives a total's square.
    __device__ float add(float total, float gap) const {
        return with_norm<GENERAL>(tree.kind, [&](auto norm) { return norm.add(total, gap); });
    }
    __device__ float square_from(float total) const {
        return with_norm<GENERAL>(tree.kind, [&](auto norm) { return norm.square(total); });
    }

    // Takes the gap to a point's offset into a total.
    __device__ float add_point(float total, float own, float other, float period) const {
        return add(total, GENERAL ? fminf(fabsf(other - own), gap_round(own, other, other, period)) : other - own);
    }

    __device__ void update_threshold() {
        worst = gpc_threshold_within_limit(&search.tile_pair.problem, list.at(list.k - 1));
        threshold = search.scaled<GENERAL>(worst.key, scale);
    }

    __device__ void begin(uint32_t obs_row, bool resumes) {
        row = obs_row;
        height = waiting = found = 0;
        if (GENERAL) filter = gpc_node_filter_of(&search.tile_pair, row);
        bool has_list = search.nearest() && (resumes || !search.tile_pair.use.first);
        list = {SHARED_LIST ? shared_list : search.list(row), m.words, search.k(), has_list ? search.k() : 0};
        __syncwarp();
        m.point[lane()] = lane() < search.obs.columns ? gpc_point_value(&search.obs, row, lane()) : 0;
        if (SHARED_LIST && has_list) {
            if (shares > 1) lock(search.row_locks + row);
            for (uint32_t i = lane(); i < list.size; i += WARP) shared_list[i] = read_entry(search.list(row) + i);
            if (shares > 1) unlock(search.row_locks + row, 0);
        }
        __syncwarp();
        update_threshold();
    }

    // The best entry that the lane's child could hold.
    __device__ gpc_topk_entry best_case() const {
        const gpc_word *box = tree.exact_box(tree.child(node, lane()));
        return gpc_make_entry(search.tile_pair.ref.first_row + box[2 * search.obs.columns].row,
                              least_key<MAX_COLUMNS, GENERAL, GENERAL>(search, m.point, box));
    }

    // Ranks the children by how much their exact boxes are farther than the nearest.
    __device__ void rank_exactly() {
        uint64_t bits = rank == NO_RANK ? UINT64_MAX : gpc_double_bits(best_case().key);
        uint32_t upper = min_warp((uint32_t)(bits >> 32));
        uint32_t lower = min_warp(bits >> 32 == upper ? (uint32_t)bits : UINT32_MAX);
        if (rank != NO_RANK) rank = rank_of((float)(bits - ((uint64_t)upper << 32 | lower)));
    }

    // Goes down to a node, and ranks its children.
    __device__ void enter(uint32_t child) {
        if (height)
            m.ranks[height - 1][lane()] = rank, m.squares[height - 1][lane()] = square,
                             m.slacks[height - 1][lane()] = slack;
        height++;
        node = child;
        __syncwarp();
        uint32_t words = quads() * QUAD + singles();
        if (lane() < words)
            ((float *)m.offset)[lane()] =
                gpc_offset(m.point[lane()], scale, __ldg(tree.origins + (size_t)node * words + lane()));
        // The first loads are under way while the offset is made.
        const float4 *corners = tree.child_corners(node) + lane();
        float4 low = __ldg(corners), high = __ldg(corners + WARP);
        __syncwarp();
        float length = square = 0;
        auto add_side = [&](float own, float low, float high, float period) {
            float gap = gap_between(own, own, low, high);
            square = add(square, GENERAL ? fminf(gap, gap_round(own, low, high, period)) : gap);
            length = add(length, own);
        };
        const float *sides = tree.single_child_sides(node) + lane();
        GPC_UNROLL
        for (uint32_t i = 0; i < QUAD - 1; i++)
            if (i < singles())
                add_side(single_offset(i), __ldg(sides + 2 * i * WARP), __ldg(sides + (2 * i + 1) * WARP),
                         single_period(i));
        for (uint32_t quad = 0; quad < quads(); quad++, corners += 2 * WARP) {
            float4 own = m.offset[quad], periods = periods_of(quad), this_low = low, this_high = high;
            if (quad + 1 < quads()) low = __ldg(corners + 2 * WARP), high = __ldg(corners + 3 * WARP);
            add_side(own.x, this_low.x, this_high.x, periods.x);
            add_side(own.y, this_low.y, this_high.y, periods.y);
            add_side(own.z, this_low.z, this_high.z, periods.z);
            if (!UP_TO_3) add_side(own.w, this_low.w, this_high.w, periods.w);
        }
        square = square_from(square);
        slack = gpc_offset_slack(tree.slack, square_from(length));
        if (GENERAL && square <= FLT_MAX &&
            !gpc_node_passes(&search.filter(), filter, tree.group_ranges, tree.child(node, lane())))
            square = INFINITY;
        rank = square <= FLT_MAX ? rank_of(square) : NO_RANK;
        if (shares > 1 && node < tree.first_bucket && tree.child(node, WARP - 1) >= tree.first_bucket &&
            lane() % shares != share)
            rank = NO_RANK;
        // Where float32 cannot tell the nearest children apart, its order could lead through all of them.
        float least = __uint_as_float(min_warp(__float_as_uint(square)));
        if (__popc(__ballot_sync(ALL_LANES, square <= gpc_square_limit(tree.slack, least, slack))) > 3 ||
            least > antipode_key)
            rank_exactly();
    }

    // Drops the children that cannot hold a better point. Where float32 cannot tell, the exact box can, and with its
    // lowest row it prunes ties too.
    __device__ void prune() {
        if (square > gpc_square_limit(tree.slack, threshold, slack)) rank = NO_RANK;
        bool unsure =
            rank != NO_RANK && gpc_tree_key_limit(tree.slack, square, slack) >= fminf(threshold, antipode_key);
        if (unsure && !precedes_by_bits(best_case(), worst)) rank = NO_RANK;
    }

    // Takes the nearest child that is left, and gives its lane, or WARP if there is none.
    __device__ uint32_t take_child() {
        uint32_t best = min_warp(rank);
        if (rank == best) rank = NO_RANK;
        return best == NO_RANK ? WARP : best % WARP;
    }

    // Goes up until some child is left, and gives that.
    __device__ uint32_t next_node() {
        for (;;) {
            if (node < tree.first_bucket) {
                prune();
                if (uint32_t slot = take_child(); slot < WARP) return tree.child(node, slot);
            }
            if (--height == 0) return NO_NODE;
            node = tree.parent(node);
            rank = m.ranks[height - 1][lane()], square = m.squares[height - 1][lane()],
            slack = m.slacks[height - 1][lane()];
        }
    }

    // Whether the row's pair with a point passes the filter.
    __device__ bool passes_filter(uint32_t index) const {
        const gpc_tile_pair &tile_pair = search.tile_pair;
        return (!search.filter().match ||
                gpc_groups_match(&search.filter(), filter.group, __ldg(tree.point_groups + index))) &&
               (!search.filter().has_tags ||
                gpc_tags_match(&tile_pair.obs.attributes, row, &tile_pair.ref.attributes, tree.row_at(index)));
    }

    // Makes the points at `index` and one turn of the leaf's lanes later wait, if they pass the bound and the filter.
    __device__ void test_points(uint32_t index, uint32_t end) {
        float sums[TURNS] = {};
        const float4 *offsets = tree.offsets + index;
        auto exists = [&](int turn) { return index + turn * LANES_FOR_LEAF < end; };
        float others[QUAD - 1][TURNS];
        GPC_UNROLL
        for (uint32_t single = 0; single < QUAD - 1; single++) {
            if (single >= singles()) break;
            const float *column = tree.single_offsets() + (size_t)single * tree.ref.rows + index;
            GPC_UNROLL
            for (int i = 0; i < TURNS; i++) others[single][i] = exists(i) ? __ldg(column + i * LANES_FOR_LEAF) : 0;
        }
#pragma unroll 2
        for (uint32_t quad = 0; quad < quads(); quad++, offsets += tree.ref.rows) {
            float4 own = m.offset[quad], periods = periods_of(quad);
            GPC_UNROLL
            for (int i = 0; i < TURNS; i++) {
                float4 other = exists(i) ? __ldg(offsets + i * LANES_FOR_LEAF) : float4{};
                sums[i] = add_point(sums[i], own.x, other.x, periods.x);
                sums[i] = add_point(sums[i], own.y, other.y, periods.y);
                sums[i] = add_point(sums[i], own.z, other.z, periods.z);
                if (!UP_TO_3 && (SHARED_LIST || tree.ref.columns >= QUAD))
                    sums[i] = add_point(sums[i], own.w, other.w, periods.w);
            }
        }
        GPC_UNROLL
        for (uint32_t single = 0; single < QUAD - 1; single++) {
            if (single >= singles()) break;
            GPC_UNROLL
            for (int i = 0; i < TURNS; i++)
                sums[i] = add_point(sums[i], single_offset(single), others[single][i], single_period(single));
        }
        GPC_UNROLL
        for (int i = 0; i < TURNS; i++) {
            bool passes = exists(i) && square_from(sums[i]) <= gpc_square_limit(tree.slack, threshold, slack);
            if (GENERAL && passes) passes = passes_filter(index + i * LANES_FOR_LEAF);
            uint32_t passing = __ballot_sync(ALL_LANES, passes);
            if (passes) m.waiting[waiting + __popc(passing & lanes_below())] = index + i * LANES_FOR_LEAF;
            waiting += __popc(passing);
        }
    }

    // Searches the current node's leaves. A short list's threshold is worth tightening before 32 points wait.
    __device__ void search_bucket() {
        const uint32_t *starts = tree.starts + (node - tree.first_bucket) * WARP + lane();
        uint32_t leaf_begin = __ldg(starts), leaf_end = __ldg(starts + 1), index = 0, end = 0;
        uint32_t enough = search.nearest() ? min((list.k + 1) / 2, WARP) : WARP;
        for (;; index += TURNS * LANES_FOR_LEAF) {
            bool goes_on = __any_sync(ALL_LANES, index < end);
            while (waiting >= (goes_on ? WARP : enough)) give_keys();
            if (!goes_on) {
                prune();
                if (!__any_sync(ALL_LANES, rank != NO_RANK)) return;
                uint32_t own_slot = WARP;
                GPC_UNROLL
                for (uint32_t i = 0; i < LEAVES_AT_ONCE; i++)
                    if (uint32_t slot = take_child(); i == lane() / LANES_FOR_LEAF) own_slot = slot;
                index = __shfl_sync(ALL_LANES, leaf_begin, (int)own_slot) + lane() % LANES_FOR_LEAF;
                end = __shfl_sync(ALL_LANES, leaf_end, (int)own_slot);
                if (own_slot == WARP) end = 0;
            }
            test_points(index, end);
        }
    }

    __device__ double key_to(uint32_t ref_row) const {
        const gpc_points &ref = tree.ref;
        if constexpr (UP_TO_3) {
            double other[3];
            load_padded<3>(ref, ref_row, other);
            return key_of<3, GENERAL, GENERAL>(search, m.point, 3, [&](uint32_t c) { return other[c]; });
        }
        size_t first = (size_t)ref_row * ref.columns;
        double factor = gpc_point_scale(&ref, ref_row), key;
        auto key_of_type = [&](gpc_dtype dtype) {
            return key_of<MAX_COLUMNS, GENERAL, GENERAL>(search, m.point, ref.columns, [&](uint32_t c) {
                return gpc_value(ref.values, dtype, first + c) * factor;
            });
        };
        if constexpr (GENERAL) return key_of_type(ref.dtype);
#define KEY(dtype) key = key_of_type(dtype)
        GPC_WITH_DTYPE(ref.dtype, KEY)
#undef KEY
        return key;
    }

    // Gives keys to the last 32 waiting points, and merges or emits them.
    __device__ __forceinline__ void give_keys() {
        const gpc_tile_pair &tile_pair = search.tile_pair;
        uint32_t count = min(waiting, WARP);
        waiting -= count;
        keys += count;
        __syncwarp();
        bool has_point = lane() < count;
        uint32_t ref_row = tree.row_at(m.waiting[waiting + (has_point ? lane() : 0)]);
        gpc_topk_entry own = gpc_make_entry(tile_pair.ref.first_row + ref_row, key_to(ref_row));
        __syncwarp();
        if (search.nearest()) {
            list.merge(own, has_point && precedes_by_bits(own, worst) &&
                                gpc_admits_row(gpc_admission_of(&tile_pair, row), ref_row));
            return update_threshold();
        }
        bool included = has_point && gpc_radius_reaches(&tile_pair, row, ref_row, own.key);
        found += __popc(__ballot_sync(ALL_LANES, included));
        if (tile_pair.problem.goal == GPC_COUNTS) return;
        if (uint64_t slot = search.buffer.reserve(included); included) search.buffer.put(slot, row, own.row, own.key);
    }

    // Stores what has been found. It is the row's result once every share of the walk is finished.
    __device__ void store(bool is_finished) {
        if (search.tile_pair.problem.goal == GPC_COUNTS && lane() == 0) atomicAdd(search.buffer.counts + row, found);
        if (!search.nearest()) return;
        uint32_t own_part = is_finished ? WARP / shares : 0, other_parts = 0;
        if (shares > 1) {
            other_parts = lock(search.row_locks + row);
            merge_stored(list, search.list(row));
        }
        for (uint32_t i = lane(); i < list.k; i += WARP) {
            if (own_part + other_parts == WARP)
                search.store(row, i, list.at(i));
            else
                search.list(row)[i] = list.at(i);
        }
        if (shares > 1) unlock(search.row_locks + row, own_part);
    }

    // Records the path to the current bucket's parent.
    __device__ void suspend() {
        uint32_t number = __shfl_sync(ALL_LANES, lane() ? 0 : atomicAdd(&search.progress->suspended, 1), 0);
        SuspendedWalk &place = search.suspended[number - search.first_resumed - search.resumed_count];
        if (lane() == 0) place = {row, height - 1, tree.parent(node), share, shares};
        if (lane() == 0 && shares == 1) search.row_locks[row] = 0;
        for (uint32_t h = 0; h + 1 < height; h++) {
            uint32_t unseen = __ballot_sync(ALL_LANES, m.ranks[h][lane()] != NO_RANK);
            if (lane() == 0) place.unseen[h] = unseen;
        }
    }
};

template <bool UP_TO_3, bool SHARED_LIST, bool GENERAL>
__global__ void __launch_bounds__(threads_of(WARPS), UP_TO_3 ? (GENERAL ? 6 : 8) : 5)
    tree_single_rows_kernel(const __grid_constant__ TreeSearch search) {
    extern __shared__ __align__(16) char lists[];
    __shared__ Memory memory[WARPS];
    Progress &progress = *search.progress;
    if (!progress.shortlists.is_empty(search.given_shortlists) ||
        !progress.exact_packets.is_empty(search.given_exact_packets))
        return;
    uint32_t warp = warp_in_block(), k = search.k();
    RowWalk<UP_TO_3, SHARED_LIST, GENERAL> walk(search, memory[warp], (gpc_topk_entry *)lists + warp * k);
    Slice slice(progress.rows, search.given_rows);

    // Each resumed walk goes to `ways` warps, as far as it can still be divided.
    uint32_t ways = 1, number = blockIdx.x * WARPS + warp;
    while (search.may_share && SHARED_LIST && ways < WARP && 2 * ways * search.resumed_count <= gridDim.x * WARPS)
        ways *= 2;
    const SuspendedWalk *place = number / ways < search.resumed_count ? search.resumed + number / ways : nullptr;
    uint32_t share = place ? place->share + number % ways * place->shares : 0;
    if (share >= WARP) return;
    for (uint32_t at = 0; place || slice.claim(at); place = nullptr, share = 0) {
        uint32_t row = place ? place->row : (search.given_rows ? search.sorted : search.listed_rows)[at];
        if (!walk.run(row, place, share, place ? min(place->shares * ways, WARP) : 1, slice)) break;
    }
    if (threadIdx.x % WARP == 0 && walk.keys) search.counters->count_pairs(walk.keys);
}

template <bool GENERAL> auto kernel_for(uint32_t columns, bool has_shared_list) {
    if (!has_shared_list) return tree_single_rows_kernel<false, false, GENERAL>;
    return columns <= 3 ? tree_single_rows_kernel<true, true, GENERAL> : tree_single_rows_kernel<false, true, GENERAL>;
}

} // namespace

void search_single_rows(Stream &stream, const TreeSearch &search) {
    bool fits = search.k() <= MAX_SHARED_K;
    const gpc_problem &problem = search.tile_pair.problem;
    bool is_general = features_for(problem) != Features::PLAIN || problem.periods.count;
    auto kernel = (is_general ? kernel_for<true> : kernel_for<false>)(search.obs.columns, fits);
    launch_stage(stream, kernel, search, row_warps(search.obs.rows), WARPS * WARP,
                 fits ? WARPS * search.k() * sizeof(gpc_topk_entry) : 0);
}

} // namespace gpc
