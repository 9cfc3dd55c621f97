// Computes: the second stage of a search: the packets whose rows float32 left in doubt, the lists that already hold
//           another REF tile's rows, and radius.
// Layout:   a warp walks a packet, and gives a key to each point that passes the float32 bound. A lane has a heap in
//           shared memory, or emits its pairs.
// Bound:    instruction issue, and on most cards float64.
#include "tree/packet_walk.cuh"

namespace gpc {
namespace {

constexpr uint32_t WARPS = 2, HEAP_ENTRY_BYTES = sizeof(double) + sizeof(uint32_t);

template <int COLUMNS, Features FEATURES> struct Memory : PacketMemory<COLUMNS, FEATURES> {
    double exact_points[COLUMNS][WARP];
};

// What the visitors of this stage share.
template <int COLUMNS, Features FEATURES> struct ExactVisitor {
    static constexpr bool READS_POINTS = true;
    const TreeSearch &search;
    Memory<COLUMNS, FEATURES> &memory;
    const PacketRow<COLUMNS, FEATURES> &row;
    float threshold;
    gpc_heap heap; // For radius it stays empty, and its worst pair is the limit.
    uint32_t keys = 0;
    float antipode_key = search.antipode_key();

    // Where float32 cannot tell a box from the threshold, the exact box can. With its lowest row it prunes ties too.
    __device__ bool wants(uint32_t node, float square, bool is_near) const {
        if (!is_near || gpc_tree_key_limit(search.tree.slack, square, row.slack) < fminf(threshold, antipode_key))
            return is_near;
        const gpc_word *box = search.tree.exact_box(node);
        return gpc_heap_wants(&heap, least_key<COLUMNS, has_norms(FEATURES)>(search, row.point, box),
                              box[2 * search.obs.columns].row);
    }

    // Amid copies, a child with the same box and groups as an unwanted one, and higher rows, is not wanted either.
    __device__ bool keeps_sibling(uint32_t unwanted, uint32_t child, bool is_left) const {
        if (!is_left) return false;
        if (const gpc_group_range *ranges = search.tree.group_ranges;
            search.uses_groups(FEATURES) &&
            (ranges[unwanted].low != ranges[child].low || ranges[unwanted].high != ranges[child].high))
            return true;
        const gpc_word *one = search.tree.exact_box(unwanted), *other = search.tree.exact_box(child);
        uint32_t columns = search.obs.columns;
        for (uint32_t i = 0; i < 2 * columns; i++)
            if (gpc_double_bits(one[i].value) != gpc_double_bits(other[i].value)) return true;
        return other[2 * columns].row < one[2 * columns].row;
    }

    // Marks the loaded points that need a key, and loads those in float64.
    __device__ uint32_t mark(uint32_t count) {
        uint32_t marks = row.mark(memory, count, gpc_square_limit(search.tree.slack, threshold, row.slack));
        for (uint32_t rest = has_groups(FEATURES) ? marks : 0; rest; rest &= rest - 1)
            if (!row.passes(memory, gpc_lowest_bit(rest))) marks ^= rest & -rest;
        if (uint32_t lane = threadIdx.x % WARP; or_warp(marks) >> lane & 1) {
            double point[COLUMNS];
            load_padded<COLUMNS>(search.tree.ref, memory.row(lane), point);
            GPC_UNROLL
            for (int c = 0; c < COLUMNS; c++) memory.exact_points[c][lane] = point[c];
        }
        __syncwarp();
        keys += __popc(marks);
        return marks;
    }

    __device__ double key_of(uint32_t i) const {
        double point[COLUMNS];
        GPC_UNROLL
        for (int c = 0; c < COLUMNS; c++) point[c] = memory.exact_points[c][i];
        return padded_key<COLUMNS, FEATURES>(search, row.point, point);
    }
};

template <int COLUMNS, Features FEATURES> struct NearestVisitor : ExactVisitor<COLUMNS, FEATURES> {
    __device__ bool take(uint32_t count) {
        gpc_admission admission = gpc_admission_of(&this->search.tile_pair, this->row.number);
        uint32_t marks = this->mark(count);
        if (!marks) return true;
        for (; marks; marks &= marks - 1) {
            uint32_t i = gpc_lowest_bit(marks), ref_row = this->memory.row(i);
            double key = this->key_of(i);
            if (gpc_heap_wants(&this->heap, key, ref_row) && gpc_admits_row(admission, ref_row))
                gpc_heap_take(&this->heap, key, ref_row);
        }
        this->threshold =
            this->search.template scaled<has_norms(FEATURES)>(this->heap.worst_key, *this->search.tree.scale);
        return true;
    }
};

template <int COLUMNS, Features FEATURES> struct RadiusVisitor : ExactVisitor<COLUMNS, FEATURES> {
    uint32_t found = 0;

    __device__ bool take(uint32_t count) {
        const gpc_tile_pair &tile_pair = this->search.tile_pair;
        uint32_t marks = this->mark(count);
        for (uint32_t rest = marks; rest; rest &= rest - 1)
            if (uint32_t i = gpc_lowest_bit(rest);
                !gpc_radius_reaches(&tile_pair, this->row.number, this->memory.row(i), this->key_of(i)))
                marks ^= 1U << i;
        found += __popc(marks);
        if (tile_pair.problem.goal == GPC_COUNTS) return true;
        for (uint64_t slot = this->search.buffer.reserve(__popc(marks)); marks; marks &= marks - 1) {
            uint32_t i = gpc_lowest_bit(marks);
            this->search.buffer.put(slot++, this->row.number, tile_pair.ref.first_row + this->memory.row(i),
                                    this->key_of(i));
        }
        return true;
    }
};

// Pairs cannot be taken back, so a walk that only counts its steps goes first.
template <int COLUMNS, Features FEATURES> struct Rehearsal : ExactVisitor<COLUMNS, FEATURES> {
    static constexpr bool READS_POINTS = false;
    __device__ bool take(uint32_t) { return true; }
};

// The lanes' heaps are interleaved.
__device__ gpc_heap own_heap(char *memory, uint32_t k) {
    double *keys = (double *)(memory + threadIdx.x / WARP * WARP * k * HEAP_ENTRY_BYTES);
    uint32_t lane = threadIdx.x % WARP;
    return {.keys = keys + lane, .rows = (uint32_t *)(keys + WARP * k) + lane, .stride = WARP, .k = k};
}

// Merges a heap into its row's list. Unlike gpc_topk_merge_heap, it can store into a caller's arrays.
__device__ void store_heap(const TreeSearch &search, uint32_t row, const gpc_heap &heap) {
    gpc_topk_use use = search.tile_pair.use;
    uint64_t first_row = search.tile_pair.ref.first_row;
    gpc_heap_sort(&heap);
    if (!use.first) gpc_topk_merge_sorted(search.list(row), &heap, first_row);
    for (uint32_t rank = 0; (use.first || use.last) && rank < heap.k; rank++)
        search.store(row, rank, use.first ? gpc_sorted_entry(&heap, rank, first_row) : search.list(row)[rank]);
}

// Searches some lanes of a packet, and gives the keys that the lane computed.
template <int COLUMNS, Features FEATURES, bool NEAREST>
__device__ __forceinline__ uint32_t search_packet(const TreeSearch &search, PacketLanes item,
                                                  Memory<COLUMNS, FEATURES> &memory, gpc_heap heap) {
    const gpc_tile_pair &tile_pair = search.tile_pair;
    uint32_t lane = threadIdx.x % WARP, index = item.packet * WARP + lane;
    bool has_row = index < search.obs.rows && item.lanes >> lane & 1;
    uint32_t own_row = search.sorted[has_row ? index : item.packet * WARP];
    PacketRow<COLUMNS, FEATURES> row(search, own_row);
    gpc_topk_entry threshold = gpc_missing_entry();
    if (has_row) threshold = gpc_topk_threshold(search.list(own_row), &tile_pair.problem, tile_pair.use);
    gpc_heap_begin(&heap, threshold, tile_pair.ref.first_row);
    bool walks = has_row && (NEAREST || !row.has_walls() || threshold.key < row.wall_key()), is_settled;
    ExactVisitor<COLUMNS, FEATURES> start = {
        search, memory, row, walks ? search.scaled<has_norms(FEATURES)>(threshold.key, *search.tree.scale) : -INFINITY,
        heap};
    uint32_t keys;
    if constexpr (NEAREST) {
        NearestVisitor<COLUMNS, FEATURES> visitor = {start};
        is_settled = PacketWalk(search, memory, row, visitor).run() && walks &&
                     (!row.has_walls() || visitor.heap.worst_key < row.wall_key());
        if (is_settled) store_heap(search, own_row, visitor.heap);
        keys = visitor.keys;
    } else {
        Rehearsal<COLUMNS, FEATURES> rehearsal = {start};
        RadiusVisitor<COLUMNS, FEATURES> visitor = {start};
        bool counts = tile_pair.problem.goal == GPC_COUNTS;
        is_settled = (counts || PacketWalk(search, memory, row, rehearsal).run()) &&
                     PacketWalk(search, memory, row, visitor).run() && walks;
        if (is_settled && counts) search.buffer.counts[own_row] = visitor.found;
        keys = visitor.keys;
    }
    if (uint32_t left = __ballot_sync(ALL_LANES, has_row && !is_settled)) search.list_rows(left, own_row);
    return keys;
}

template <int COLUMNS, Features FEATURES, bool NEAREST>
__global__ void __launch_bounds__(threads_of(WARPS))
    tree_exact_packets_kernel(const __grid_constant__ TreeSearch search) {
    extern __shared__ __align__(16) char heaps[];
    __shared__ Memory<COLUMNS, FEATURES> memory[WARPS];
    if (!search.progress->shortlists.is_empty(search.given_shortlists) || search.needs_own_order(*search.progress))
        return;
    Slice slice(search.progress->exact_packets, search.given_exact_packets);
    gpc_heap heap = own_heap(heaps, NEAREST ? search.k() : 1);
    uint64_t keys = 0;
    uint32_t warp = warp_in_block();
    // A few packets would keep the whole card waiting for longer than their rows do.
    bool are_few = !search.given_exact_packets && search.progress->exact_packets.listed < gridDim.x * WARPS / 3;
    for (uint32_t at; slice.claim(at);) {
        PacketLanes item = search.given_exact_packets ? PacketLanes{at, ALL_LANES} : search.listed_packets[at];
        if (uint32_t index = item.packet * WARP + threadIdx.x % WARP; are_few)
            search.list_rows(item.lanes, index < search.obs.rows ? search.sorted[index] : 0);
        else
            keys += search_packet<COLUMNS, FEATURES, NEAREST>(search, item, memory[warp], heap);
    }
    keys = sum_lanes(keys);
    if (threadIdx.x % WARP == 0 && keys) search.counters->count_pairs(keys);
}

template <int COLUMNS, Features FEATURES> auto kernel_of(bool nearest) {
    return nearest ? tree_exact_packets_kernel<COLUMNS, FEATURES, true>
                   : tree_exact_packets_kernel<COLUMNS, FEATURES, false>;
}

template <Features FEATURES> auto kernel_for(uint32_t columns, bool nearest) {
    if (columns <= 3) return kernel_of<3, FEATURES>(nearest);
    return columns == 4 ? kernel_of<4, FEATURES>(nearest) : kernel_of<MAX_PACKET_COLUMNS, FEATURES>(nearest);
}

} // namespace

void search_exact_packets(Stream &stream, const TreeSearch &search) {
    bool is_plain = features_for(search.tile_pair.problem) == Features::PLAIN;
    auto kernel =
        (is_plain ? kernel_for<Features::PLAIN> : kernel_for<Features::GENERAL>)(search.obs.columns, search.nearest());
    launch_stage(stream, kernel, search, blocks_for(search.obs.rows, WARP), WARPS * WARP,
                 WARPS * WARP * search.k() * HEAP_ENTRY_BYTES);
}

} // namespace gpc
