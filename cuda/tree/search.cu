// Searches a pair of tiles with the tree: it sorts OBS, chooses the stage that starts, and runs the stages of
// tree/stages.cuh until no row is left.
#include "tree/stages.cuh"

#include <utility>

namespace gpc {
namespace {

// The steps that a packet may take for radius, or once its rows have an order of their own; and the most in any case,
// which bounds how far a launch can outlast its slice.
constexpr uint32_t LONG_WALK_STEPS = 1024, MAX_STEPS = 4096;

struct Work {
    SortSpace sort_space;
    gpc_plane *own_planes;
    Progress *progress;
    SuspendedWalk *walks[2];
    PacketLanes *listed_packets;

    Work(gpc_arena &arena, const gpc_problem &, uint32_t rows) : sort_space(arena, rows) {
        own_planes = GPC_TAKE(&arena, gpc_plane, 1U << levels_to_buckets(rows));
        progress = GPC_TAKE(&arena, Progress, 1);
        for (SuspendedWalk *&side : walks) side = GPC_TAKE(&arena, SuspendedWalk, row_warps(rows));
        listed_packets = GPC_TAKE(&arena, PacketLanes, gpc_ceil_div(rows, WARP));
    }
};

// Whether walks are so short that ordering the rows, fetching them and storing their lists cost as much.
bool is_short(const TreeSearch &search) { return search.nearest() && search.k() == 1 && search.obs.columns <= 3; }

bool matches_same_group(const TreeSearch &search) { return search.filter().match == GPC_SAME_GROUP; }

// Packets pay if their rows share leaves. With fewer rows than this, they lie too far apart.
bool suits_packets(const TreeSearch &search) {
    uint32_t ref_rows = search.tree.ref.rows,
             most_columns = ref_rows <= MAX_STEPS * WARP / 2 ? MAX_PACKET_COLUMNS : MAX_COLUMNS_FOR_ANY_REF;
    return search.obs.columns <= most_columns && (uint64_t)search.obs.rows * (search.k() + 16) >= ref_rows;
}

// A packet may try several times as many children as it does in evenly spread points, where each column doubles them.
uint32_t packet_steps(const TreeSearch &search) {
    uint32_t in_3_columns = !search.nearest() ? LONG_WALK_STEPS : (search.k() == 1 ? 128 : 256 + 8 * search.k());
    return (uint32_t)gpc_min((uint64_t)in_3_columns << (gpc_max(search.obs.columns, 3) - 3), MAX_STEPS);
}

void give_out_work(TreeSearch &search) {
    uint32_t packets = blocks_for(search.obs.rows, WARP);
    bool starts_lists = search.nearest() && search.tile_pair.use.first;
    if (!suits_packets(search) ||
        search.k() > (starts_lists ? max_shortlist_k(search.tile_pair.problem) : MAX_EXACT_PACKET_K))
        search.given_rows = search.obs.rows;
    else if (starts_lists)
        search.given_shortlists = packets;
    else
        search.given_exact_packets = packets;
}

// Parts of a few packets are fine enough. For short walks, each segment of the tile is sorted by itself, as far as the
// sort's last pass has bits to spare. A segment should fit the L2 cache with its lists, but keep some packets for each
// part.
KeyBits key_bits(const TreeSearch &search) {
    constexpr uint32_t RADIX_BITS = 8, PART_BITS = 6, MIN_SEGMENT_BITS = 19;
    KeyBits bits = {};
    while ((uint64_t)1 << bits.segment_shift < search.obs.rows) bits.segment_shift++;
    bits.levels = (uint32_t)gpc_min(search.tree.depth - 1, gpc_max(bits.segment_shift, PART_BITS) - PART_BITS);
    while (is_short(search) && (bits.levels + bits.segment) % RADIX_BITS &&
           bits.segment_shift > gpc_max(MIN_SEGMENT_BITS, bits.levels + PART_BITS + 1)) {
        bits.segment++;
        bits.segment_shift--;
    }
    return bits;
}

// Runs the stages on sorted rows. A stage does nothing until those before it are done, so all three are queued before
// the host looks. Returns false if it stopped since the rows need an order of their own.
bool run_stages(Stream &stream, TreeSearch search, SortedRows sorted) {
    stream.check(cudaMemsetAsync(search.progress, 0, sizeof(Progress), stream.handle));
    if (!search.given_rows)
        form_packets(stream, search.obs, sorted, is_short(search), matches_same_group(search),
                     &search.progress->crowded_rows);
    search.sorted = sorted.rows;
    for (Progress seen = {}; !stream.cancelled();) {
        if (search.needs_own_order(seen)) return false;
        bool has_shortlists = !seen.shortlists.is_empty(search.given_shortlists);
        bool has_packets = has_shortlists || !seen.exact_packets.is_empty(search.given_exact_packets);
        search.may_share = !has_packets && seen.rows.is_empty(search.given_rows);
        search.first_resumed += search.resumed_count;
        search.resumed_count = seen.suspended - search.first_resumed;
        std::swap(search.resumed, search.suspended);
        if (search.may_share && !search.resumed_count) break;
        if (has_shortlists) search_shortlists(stream, search);
        if (has_packets && search.k() <= MAX_EXACT_PACKET_K) search_exact_packets(stream, search);
        search_single_rows(stream, search);
        stream.check(cudaGetLastError());
        stream.fetch(&seen, search.progress, sizeof seen);
    }
    return true;
}

// The planes of a tree that is by group say nothing of its leaves, so OBS is then sorted by planes of its own.
SortedRows sort_obs(Stream &stream, const TreeSearch &search, const Work &work) {
    if (!matches_same_group(search))
        return sort_by_planes(stream, work.sort_space, search.obs, search.tree.planes, key_bits(search));
    SortedRows sorted = sort_into_buckets(stream, work.sort_space, search.obs, work.own_planes);
    return sort_by_group(stream, work.sort_space, sorted, search.obs.rows, search.tile_pair.obs.attributes.groups);
}

void search_tree(Stream &stream, const gpc_tile_pair &tile_pair) {
    const gpc_problem &problem = tile_pair.problem;
    gpc_arena arena = gpc_arena_at(tile_pair.work);
    Work work(arena, problem, tile_pair.obs.rows);
    // The sort's keys are of no more use once the stages run.
    TreeSearch search = {.tile_pair = tile_pair,
                         .tree = Tree::of(problem, tile_pair.ref, tile_pair.index),
                         .obs = gpc_tile_points(&problem, &tile_pair.obs),
                         .buffer = PairBuffer::of(tile_pair),
                         .counters = stream.counters,
                         .progress = work.progress,
                         .listed_packets = work.listed_packets,
                         .listed_rows = work.sort_space.keys[0],
                         .resumed = work.walks[0],
                         .suspended = work.walks[1],
                         .row_locks = work.sort_space.keys[1]};
    search.packet_steps = packet_steps(search);
    give_out_work(search);
    if (run_stages(stream, search, sort_obs(stream, search, work))) return;
    search.given_exact_packets = std::exchange(search.given_shortlists, 0);
    search.packet_steps = (uint32_t)gpc_max(search.packet_steps, LONG_WALK_STEPS);
    run_stages(stream, search, sort_into_buckets(stream, work.sort_space, search.obs, work.own_planes));
}

} // namespace

const Variant tree_variant = {
    .base = {.method = GPC_TREE,
             .index_bytes = layout_bytes<Tree>,
             .index_work_bytes = tree_build_work_bytes,
             .search_work_bytes = work_bytes<Work>,
             .writes_fields = true},
    .index = tree_build,
    .search = search_tree,
};

} // namespace gpc
