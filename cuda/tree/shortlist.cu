// Computes: the first stage of a search: each row's k nearest in its first REF tile, if float32 can tell them from the
//           rest. Keys are computed only for those k.
// Layout:   a warp walks a packet. A lane keeps its k + 1 least squares sorted in registers. At the end the lanes share
//           out the packet's neighbours, so that whole lists are stored together.
// Bound:    instruction issue; for k = 1, fetching rows and storing lists.
// Why:      most cards are 32 or 64 times as slow at float64 as at float32.
#include "tree/packet_walk.cuh"

#include <bit>

namespace gpc {
namespace {

constexpr uint32_t WARPS = 2, MAX_WAITING = 8;
// With fewer doubtful rows than this, a packet is not worth a second walk.
constexpr int MIN_LANES_FOR_PACKET = 3;
// Waiting points are inserted once so many lanes have one.
constexpr int LANES_TO_INSERT = 16;

// The same value, which the compiler can no longer take for a constant.
__device__ uint32_t opaque(uint32_t value) { return value | blockIdx.y; }

// A lane's shortlist for a k of at most K. An entry is a square's upper bits, then a slot in shared memory that has its
// REF row. A new entry takes the slot of the one that it pushes out. For a smaller k, the first entries are -1.
template <int COLUMNS, int K, Features FEATURES> struct Shortlist {
    static constexpr bool READS_POINTS = true;
    static constexpr int SLOT_MASK = K == 1 ? WARP - 1 : (1 << std::bit_width((unsigned)K)) - 1, EMPTY = 0x7F000000;

    const gpc_tree_slack &slack;
    const PacketMemory<COLUMNS, FEATURES> &memory;
    const PacketRow<COLUMNS, FEATURES> &row;
    uint32_t *slots; // the lane's, WARP apart
    uint2 *waiting;  // likewise: the squares and rows of points that are not on the list yet
    gpc_admission admission;
    float threshold;
    float most_slack = 0;     // in any node that an entry came from
    uint32_t nearest_row = 0; // which does for the slots if K is 1
    uint32_t waiting_end = 0, square_mask = opaque(~SLOT_MASK);
    int entries[K + 1];

    __device__ void clear(int k, float start) {
        threshold = start;
        most_slack = 0;
        GPC_UNROLL
        for (int j = 0; j <= K; j++) entries[j] = j < K - k ? -1 : EMPTY + j - (K - k);
    }

    // What an entry's scaled key stays under.
    __device__ float key_limit(int entry) const {
        return gpc_tree_key_limit(slack, __int_as_float(entry | SLOT_MASK), most_slack);
    }

    // The same for the k-th entry.
    __device__ float last_key() const { return key_limit(entries[K - 1]); }

    // Whether an entry's scaled key may be as little as `key`.
    __device__ bool may_reach(int entry, float key) const {
        return entry < EMPTY && __int_as_float(entry & ~SLOT_MASK) <= gpc_square_limit(slack, key, most_slack);
    }

    // Whether the row that is not on the list may belong there.
    __device__ bool is_doubtful() const { return may_reach(entries[K], threshold); }

    __device__ bool wants(uint32_t, float, bool is_near) const { return is_near; }
    __device__ bool keeps_sibling(uint32_t, uint32_t, bool) const { return true; }

    // A square's upper bits, and a slot. The mask is a variable so that this is one instruction.
    __device__ int entry_of(uint32_t square, uint32_t slot) const {
        return (int)((square & square_mask) | (slot & ~square_mask));
    }

    // For K = 1, it is cheaper to take every point than to mark some first.
    __device__ void take_all(uint32_t count) {
        int before = entries[0];
        GPC_UNROLL
        for (int four = 0; four < (int)WARP / 4; four++) {
            if (four >= 4 && four % 2 == 0 && count <= 4U * four) break;
            float squares[4];
            row.totals_to(Norm<GPC_KEY_SUM_SQUARES>(), memory, four, 0, squares);
            GPC_UNROLL
            for (int i = 0; i < 4; i++) {
                int entry = entry_of(__float_as_uint(squares[i]), 4 * four + i);
                entries[1] = min(entries[1], max(entries[0], entry));
                entries[0] = min(entries[0], entry);
            }
        }
        if (entries[0] != before) nearest_row = memory.row(entries[0] & SLOT_MASK);
        most_slack = fmaxf(most_slack, row.slack);
    }

    // Every lane that has a waiting point puts it on its list. A row's pair with itself only gets this far.
    __device__ void insert_one() {
        uint2 point = {INT32_MAX};
        if (waiting_end) point = waiting[waiting_end -= WARP];
        int entry = gpc_admits_row(admission, point.y) ? entry_of(point.x, entries[K]) : INT32_MAX;
        if (entry < entries[K]) slots[(entry & SLOT_MASK) * WARP] = point.y;
        GPC_UNROLL
        for (int j = K; j > 0; j--) entries[j] = max(min(entries[j], entry), entries[j - 1]);
        entries[0] = min(entries[0], entry);
    }

    // Inserting costs the warp the same for one lane as for all, so points wait until many lanes have one.
    __device__ void take_marked(uint32_t count) {
        uint32_t marks = row.mark(memory, count, gpc_square_limit(slack, threshold, row.slack));
        if (marks) most_slack = fmaxf(most_slack, row.slack);
        for (;;) {
            while (marks && waiting_end < MAX_WAITING * WARP) {
                uint32_t i = 31 - __clz((int)marks);
                marks ^= 1U << i;
                if (!row.passes(memory, i)) continue;
                Offsets<COLUMNS> point = memory.points[i];
                waiting[waiting_end] = {__float_as_uint(row.square_to(point)),
                                        COLUMNS < QUAD ? point.row() : memory.rows[i]};
                waiting_end += WARP;
            }
            int left_over = max_warp(__popc(marks));
            if (!left_over) break;
            GPC_KEEP_LOOP
            for (int rounds = min(left_over, (int)MAX_WAITING); rounds; rounds--) insert_one();
        }
        while (__popc(__ballot_sync(ALL_LANES, waiting_end)) >= LANES_TO_INSERT) insert_one();
    }

    // Inserts all waiting points.
    __device__ void finish() {
        while (K > 1 && __any_sync(ALL_LANES, waiting_end)) insert_one();
        threshold = fminf(threshold, last_key());
    }

    // It gives up once most rows are in doubt, as they are amid copies, on a grid, or far from all points.
    __device__ bool take(uint32_t count) {
        if constexpr (K == 1)
            take_all(count);
        else
            take_marked(count);
        threshold = fminf(threshold, last_key());
        return __popc(__ballot_sync(ALL_LANES, is_doubtful())) <= WARP / 2;
    }

    // Writes the lane's REF rows to `own_rows`, nearest first, over the slots. Returns a bit for each that may
    // precede the one before it.
    __device__ uint64_t list_rows(uint32_t *own_rows, int k) {
        uint64_t unsure = 0;
        GPC_UNROLL
        for (int j = K - 1; j >= 0; j--) {
            unsure = 2 * unsure + (j > 0 && may_reach(entries[j], key_limit(entries[j > 0 ? j - 1 : 0])));
            if (j >= K - k) entries[j] = entries[j] < EMPTY ? slots[(entries[j] & SLOT_MASK) * WARP] : GPC_NO_TILE_ROW;
        }
        __syncwarp();
        GPC_UNROLL
        for (int j = 0; j < K; j++)
            if (j >= K - k) own_rows[j - (K - k)] = entries[j];
        return unsure >> (K - k) & ~(uint64_t)1;
    }
};

template <int COLUMNS, Features FEATURES>
__device__ double key_to_row(const TreeSearch &search, const double *point, uint32_t ref_row) {
    double other[COLUMNS];
    load_padded<COLUMNS>(search.tree.ref, ref_row, other);
    return padded_key<COLUMNS, FEATURES>(search, point, other);
}

// Moves each unsure row back to where its key puts it.
template <int COLUMNS, Features FEATURES>
__device__ void settle_order(const TreeSearch &search, const double *point, uint32_t *rows, uint64_t unsure) {
    for (; unsure; unsure &= unsure - 1) {
        uint32_t to = __ffsll((long long)unsure) - 1, moved = rows[to];
        double key = key_to_row<COLUMNS, FEATURES>(search, point, moved);
        for (; to && gpc_precedes(key, moved, key_to_row<COLUMNS, FEATURES>(search, point, rows[to - 1]), rows[to - 1]);
             to--)
            rows[to] = rows[to - 1];
        rows[to] = moved;
    }
}

template <int COLUMNS, Features FEATURES>
__device__ void store_neighbour(const TreeSearch &search, const double *point, uint32_t row, uint32_t rank,
                                uint32_t ref_row) {
    gpc_topk_entry entry = gpc_missing_entry();
    if (ref_row != GPC_NO_TILE_ROW)
        entry = gpc_make_entry(search.tile_pair.ref.first_row + ref_row,
                               key_to_row<COLUMNS, FEATURES>(search, point, ref_row));
    search.store(row, rank, entry);
}

// Stores the lists of some lanes, with a lane for each neighbour.
template <int COLUMNS, Features FEATURES>
__device__ void store_lists(const TreeSearch &search, const double *own_point, uint32_t own_row, uint32_t lanes,
                            const uint32_t *ref_rows, uint32_t stride) {
    uint32_t k = search.k(), owner = threadIdx.x % WARP / k, rank = threadIdx.x % WARP % k;
    for (uint32_t pass = 0, owners_step = WARP / k, rank_step = WARP % k; pass < k; pass++) {
        double point[COLUMNS];
        GPC_UNROLL
        for (int c = 0; c < COLUMNS; c++) point[c] = __shfl_sync(ALL_LANES, own_point[c], (int)owner);
        uint32_t row = __shfl_sync(ALL_LANES, own_row, (int)owner);
        if (lanes >> owner & 1)
            store_neighbour<COLUMNS, FEATURES>(search, point, row, rank, ref_rows[owner * stride + rank]);
        owner += owners_step;
        rank += rank_step;
        if (rank >= k) rank -= k, owner++;
    }
}

// A guess at a packet's thresholds, from the warp's last packet. Starting from it spares about half of the insertions.
// A row counts as settled only if its list bears the guess out, and a guess is used only while the last ones were good.
struct Guess {
    static constexpr int MISS_COST = 3, MAX_TRUST = 8;
    static constexpr float MARGIN = 1.2F;
    float key = 0;
    int trust = 0;

    __device__ float get() const { return trust > 0 ? key : INFINITY; }

    // Takes the largest scaled key of each lane's list, or 0. Longer lists vary less.
    __device__ void learn(float last_key, uint32_t k) {
        bool was_good = __popc(__ballot_sync(ALL_LANES, last_key > key)) < MIN_LANES_FOR_PACKET;
        trust = max(min(trust + (was_good ? 1 : -MISS_COST), MAX_TRUST), -MISS_COST);
        key = __int_as_float(max_warp(__float_as_int(last_key))) * (1 + MARGIN * rsqrtf((float)k));
    }
};

// Searches one packet, and gives the number of rows that it settled.
template <int COLUMNS, int K, Features FEATURES>
__device__ __forceinline__ uint32_t search_packet(const TreeSearch &search, uint32_t packet, float limit, Guess &guess,
                                                  PacketMemory<COLUMNS, FEATURES> &memory, uint32_t *slots,
                                                  uint2 *waiting) {
    uint32_t lane = threadIdx.x % WARP, index = packet * WARP + lane, k = search.k(), missed;
    bool has_row = index < search.obs.rows, finished;
    uint32_t own_row = search.sorted[has_row ? index : packet * WARP];
    PacketRow<COLUMNS, FEATURES> row(search, own_row);
    Shortlist<COLUMNS, K, FEATURES> list = {
        search.tree.slack, memory, row, slots + lane, waiting + lane, gpc_admission_of(&search.tile_pair, own_row)};
    for (float start = K == 1 ? limit : fminf(limit, guess.get());; start = limit) {
        list.clear(K == 1 ? 1 : (int)k, has_row ? start : -INFINITY);
        finished = PacketWalk(search, memory, row, list).run();
        list.finish();
        missed = start < limit ? __ballot_sync(ALL_LANES, has_row && list.last_key() > start) : 0;
        if (!finished || __popc(missed) < MIN_LANES_FOR_PACKET) break;
    }
    if (K > 1 && finished) guess.learn(has_row ? list.last_key() : 0, k);

    uint32_t doubtful = __ballot_sync(ALL_LANES, has_row && list.is_doubtful());
    uint32_t settled = __ballot_sync(ALL_LANES, has_row && finished) & ~doubtful & ~missed;
    if (row.has_walls())
        settled &= __ballot_sync(ALL_LANES, gpc_square_limit(search.tree.slack, list.threshold, 0) <
                                                search.scaled<has_norms(FEATURES)>(row.wall_key(), *search.tree.scale));
    if (uint32_t left = __ballot_sync(ALL_LANES, has_row) & ~settled) {
        if (__popc(doubtful) < MIN_LANES_FOR_PACKET || k > MAX_EXACT_PACKET_K)
            search.list_rows(left, own_row);
        else if (lane == 0)
            search.listed_packets[atomicAdd(&search.progress->exact_packets.listed, 1)] = {packet, left};
    }
    if constexpr (K == 1) {
        uint32_t ref_row = list.entries[0] < list.EMPTY ? list.nearest_row : GPC_NO_TILE_ROW;
        if (settled >> lane & 1) store_neighbour<COLUMNS, FEATURES>(search, row.point, own_row, 0, ref_row);
    } else if (settled) {
        uint32_t stride = k | 1; // so that the lanes' lists start in different banks
        uint64_t unsure = list.list_rows(slots + lane * stride, (int)k);
        settle_order<COLUMNS, FEATURES>(search, row.point, slots + lane * stride, settled >> lane & 1 ? unsure : 0);
        __syncwarp();
        store_lists<COLUMNS, FEATURES>(search, row.point, own_row, settled, slots, stride);
        __syncwarp();
    }
    return __popc(settled);
}

// The blocks for a multiprocessor, which set the registers of a thread: as few as hold its list and its point.
constexpr int blocks_at_once(int columns, int k, Features features) {
    return k > 32 ? 8 : (k > 16 || columns > 4 ? 10 : (features == Features::GENERAL ? 14 : 16));
}

template <int COLUMNS, int K, Features FEATURES = Features::PLAIN>
__global__ void __launch_bounds__(threads_of(WARPS), blocks_at_once(COLUMNS, K, FEATURES))
    tree_shortlist_kernel(const __grid_constant__ TreeSearch search) {
    __shared__ PacketMemory<COLUMNS, FEATURES> memory[WARPS];
    __shared__ uint32_t slots[WARPS][K == 1 ? 1 : (K + 1) * WARP];
    __shared__ uint2 waiting[WARPS][K == 1 ? 1 : MAX_WAITING * WARP];
    float limit =
        search.scaled<has_norms(FEATURES)>(gpc_limit_key(&search.tile_pair.problem.limit), *search.tree.scale);
    Slice slice(search.progress->shortlists, search.given_shortlists);
    uint32_t settled = 0, warp = warp_in_block();
    Guess guess;
    for (uint32_t at; slice.claim(at);)
        settled +=
            search_packet<COLUMNS, K, FEATURES>(search, at, limit, guess, memory[warp], slots[warp], waiting[warp]);
    if (threadIdx.x % WARP == 0) search.counters->count_pairs((uint64_t)settled * search.k());
}

// The kernel for K = 1 takes every point, so it cannot leave out a row's pair with itself. Points of up to 3 columns
// are the most common, and get the most kernels.
template <int COLUMNS> auto kernel_for(const gpc_problem &problem) {
    if (problem.k == 1 && !problem.self) return tree_shortlist_kernel<COLUMNS, 1>;
    if constexpr (COLUMNS == 3) {
        if (problem.k <= 4) return tree_shortlist_kernel<COLUMNS, 4>;
        if (problem.k > 10 && problem.k <= 16) return tree_shortlist_kernel<COLUMNS, 16>;
        if (problem.k > MAX_EXACT_PACKET_K) return tree_shortlist_kernel<COLUMNS, MAX_SHORTLIST_K>;
    }
    return problem.k <= 10 ? tree_shortlist_kernel<COLUMNS, 10> : tree_shortlist_kernel<COLUMNS, MAX_EXACT_PACKET_K>;
}

template <Features FEATURES> auto kernel_of_3_columns(uint32_t k) {
    return k <= 4 ? tree_shortlist_kernel<3, 4, FEATURES> : tree_shortlist_kernel<3, 16, FEATURES>;
}

auto general_kernel_for(const gpc_problem &problem, uint32_t columns) {
    constexpr Features GENERAL = Features::GENERAL;
    if (columns > 4) return tree_shortlist_kernel<MAX_PACKET_COLUMNS, MAX_EXACT_PACKET_K, GENERAL>;
    if (columns == 4) return tree_shortlist_kernel<4, MAX_EXACT_PACKET_K, GENERAL>;
    if (problem.k > 16) return tree_shortlist_kernel<3, MAX_EXACT_PACKET_K, GENERAL>;
    if (features_for(problem) == Features::GROUPS) return kernel_of_3_columns<Features::GROUPS>(problem.k);
    if (features_for(problem) == Features::NORMS) return kernel_of_3_columns<Features::NORMS>(problem.k);
    return tree_shortlist_kernel<3, 16, GENERAL>;
}

} // namespace

void search_shortlists(Stream &stream, const TreeSearch &search) {
    const gpc_problem &problem = search.tile_pair.problem;
    uint32_t columns = search.obs.columns;
    auto kernel = features_for(problem) != Features::PLAIN ? general_kernel_for(problem, columns)
                  : columns <= 3                           ? kernel_for<3>(problem)
                  : columns <= 4                           ? kernel_for<4>(problem)
                  : columns <= 6                           ? kernel_for<6>(problem)
                                                           : kernel_for<MAX_PACKET_COLUMNS>(problem);
    launch_stage(stream, kernel, search, search.given_shortlists, WARPS * WARP);
}

} // namespace gpc
