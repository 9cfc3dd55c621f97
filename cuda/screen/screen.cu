// Searches a pair of tiles of vectors with the screen. A pass in int8 goes first, where a trial shows that it pays. A
// pass in fp16 takes the rows that it leaves, and the scan those that fp16 cannot help either.
#include "scan/scan.cuh"
#include "screen/copies.cuh"
#include "screen/refine.cuh"

namespace gpc {
namespace {

constexpr uint32_t BLOCK = 256, SCANNED_AT_ONCE = 1 << 15, MIN_ROWS_FOR_INT8 = 1 << 15, TRIAL_ROWS = OBS_PADDING;
// A mirrored pass first takes all rows through this share of REF in the usual way, which gives them their limits.
constexpr uint32_t HEAD_DIVISOR = 24, HEAD_UNIT = 2 * OBS_PADDING;
static_assert(HEAD_UNIT % REF_PANEL == 0, "the rows of a step are whole panels on both sides");

struct Index {
    gpc_scaling scaling;
    TagBloom bloom;
    bool has_bytes;
    RefPanels halves, bytes;

    Index(gpc_arena &arena, const gpc_problem &problem, uint32_t rows)
        : scaling(gpc_scaling_layout(&arena, &problem)), bloom(arena, problem, gpc_round_up(rows, REF_PANEL)),
          has_bytes(gpc_screen_tries_int8(&problem, rows, MIN_ROWS_FOR_INT8)),
          halves(arena, problem, Operand::HALF, rows), bytes(arena, problem, Operand::INT8, has_bytes ? rows : 0) {}
};

struct Work {
    uint32_t *left_by_int8, *left_by_half;
    gpc_arena spare; // from here on, scan takes the memory over
    PassSpace space;
    double *points, *thresholds;
    uint32_t scan_ref_rows;
    void *scan_index, *scan_work;

    Work(gpc_arena &arena, const gpc_problem &problem, uint32_t rows)
        : left_by_int8(GPC_TAKE(&arena, uint32_t, rows)), left_by_half(GPC_TAKE(&arena, uint32_t, rows)), spare(arena),
          space(arena, problem, rows) {
        size_t columns = gpc_point_columns(&problem), values = rows * columns;
        points = GPC_TAKE(&arena, double, values);
        thresholds = GPC_TAKE(&arena, double, rows);

        uint64_t scan_bytes = gpc_clamp((uint64_t)rows * 64 * GPC_KIB, GPC_MIB, 128 * GPC_MIB);
        scan_ref_rows = (uint32_t)gpc_ceil_div(scan_bytes, columns * sizeof(float));
        scan_index = gpc_arena_take(&spare, scan_variant.base.index_bytes(&problem, scan_ref_rows));
        scan_work = gpc_arena_take(
            &spare, scan_variant.base.search_work_bytes(&problem, (uint32_t)gpc_min(rows, SCANNED_AT_ONCE), 0));
        arena.used = gpc_max(arena.used, spare.used);
    }
};

void build_index(Stream &stream, const gpc_problem &problem, const gpc_tile &tile, void *memory, void *work) {
    gpc_arena arena = gpc_arena_at(memory), work_arena = gpc_arena_at(work);
    Index index(arena, problem, tile.rows);
    Copies copies(work_arena, problem, tile.rows);
    choose_scaling(stream, gpc_tile_points(&problem, &tile), true, index.scaling);
    pack_ref(stream, problem, tile, index.scaling, index.halves, copies.count ? copies.hashes.keys : nullptr);
    if (index.has_bytes) pack_ref(stream, problem, tile, index.scaling, index.bytes, nullptr);
    if (problem.filter.has_tags)
        build_tag_bloom(stream, tile, (uint32_t)gpc_round_up(tile.rows, REF_PANEL), index.bloom);
    if (copies.count)
        hide_copies(stream, problem, tile, copies, index.halves, index.has_bytes ? &index.bytes : nullptr);
}

__global__ void screen_list_shuffle_kernel(Shuffle shuffle, uint32_t *rows) {
    if (size_t index = thread_index(); index < shuffle.rows) rows[index] = shuffle.row_at((uint32_t)index);
}

// One search of a pair of tiles.
struct Screening {
    Stream &stream;
    Scorer *score;
    const gpc_tile_pair &tile_pair;
    Index index;
    Work work;

    // Takes some rows through REF's panels from `first` to `end`. Where stages are cut short to keep launches brief,
    // limits are worth tightening only after several.
    void run_stages(Refinement &r, gpc_interval positions, uint32_t first, uint32_t end) const {
        uint64_t refined = first;
        r.pass.job.positions = positions;
        for (r.pass.start_at(first); r.pass.advance(stream, end);) {
            score(stream, r.pass.job);
            uint32_t reached = r.pass.job.first_panel + r.pass.job.panels;
            if (r.guesses && reached < end && reached < refined * 3 / 2) continue;
            refine_rows(stream, r, positions, r.pass.stage().end);
            refined = reached;
        }
    }

    // int8 saves each row about the time of so many keys. Long lists gain from the guesses too.
    double keys_saved() const {
        constexpr double PAIRS_FOR_KEY = 2500;
        return tile_pair.ref.rows / PAIRS_FOR_KEY + 2.0 * tile_pair.problem.k;
    }

    // After the head, growing steps of rows meet all that come after them, and so are met by those.
    void run_mirrored(Refinement &r) const {
        uint32_t rows = r.pass.rows.count, head = (uint32_t)gpc_round_up(rows / HEAD_DIVISOR, HEAD_UNIT),
                 all = r.pass.all_panels();
        run_stages(r, {0, rows}, 0, head / REF_PANEL);
        run_stages(r, {0, head}, head / REF_PANEL, all);
        r.pass.job.is_mirrored = true;
        for (uint32_t first = head, end; first < rows; first = end) {
            end = (uint32_t)gpc_min((GROWTH + 1) * (uint64_t)first, rows);
            run_stages(r, {first, end}, first / REF_PANEL, all);
            if (end < rows) refine_rows(stream, r, {end, rows}, end);
        }
    }

    Refinement prepare(const RefPanels &ref, RowSubset rows, uint32_t *left_rows, bool mirrors) const {
        const gpc_problem &problem = tile_pair.problem;
        gpc_points obs = gpc_tile_points(&problem, &tile_pair.obs);
        Refinement r = {
            .pass = Pass(stream, tile_pair, work.space, ref, index.bloom, rows, is_by_group(tile_pair), left_rows),
            .rounding = rounding_for(problem, ref.operand),
            .points = work.points,
            .thresholds = work.thresholds,
            .guesses = ref.operand == Operand::INT8 && problem.goal == GPC_NEAREST,
            .mirrors = mirrors,
            .most_keys = (uint32_t)(1.5 * keys_saved()) + 256};
        widen(stream, obs, rows, work.points);
        pack_obs(stream, problem, obs, rows, index.scaling, ref, work.space.obs);
        set_first_limits(stream, r);
        return r;
    }

    Outcome run(Refinement &r) const {
        return r.pass.run(stream, [&] {
            r.pass.job.is_mirrored = false;
            if (r.mirrors) return run_mirrored(r);
            run_stages(r, {0, r.pass.rows.count}, 0, r.pass.all_panels());
        });
    }

    // Tries a sample of the rows. One that is left has cost its whole time in int8 in vain.
    bool int8_pays(RowSubset rows) const {
        if (rows.count < 4 * TRIAL_ROWS) return true;
        Refinement r = prepare(index.bytes, {rows.listed, TRIAL_ROWS, rows.first, rows.count / TRIAL_ROWS},
                               work.left_by_int8, false);
        r.only_counts = true;
        Outcome outcome = run(r);
        return tile_pair.problem.int8_use == GPC_INT8_ALWAYS ||
               (double)outcome.keys < keys_saved() * (TRIAL_ROWS - 2.5 * outcome.left_rows);
    }

    // Returns the rows that are left.
    RowSubset search_in_int8(RowSubset rows) const {
        bool mirrors = gpc_screen_can_mirror(&tile_pair.problem) &&
                       tile_pair.obs.first_row == tile_pair.ref.first_row && rows.count == tile_pair.ref.rows &&
                       rows.count > 2 * HEAD_UNIT;
        if (mirrors) {
            screen_list_shuffle_kernel<<<blocks_for(rows.count, BLOCK), BLOCK, 0, stream.handle>>>(
                Shuffle::of(tile_pair.ref), work.left_by_half);
            rows.listed = work.left_by_half; // which is not yet in use
        }
        Refinement r = prepare(index.bytes, rows, work.left_by_int8, mirrors);
        return {work.left_by_int8, run(r).left_rows};
    }

    // Returns the rows that are left, which after a breach of the bound are all.
    RowSubset search_in_fp16(RowSubset rows) const {
        Refinement r = prepare(index.halves, rows, work.left_by_half, false);
        Outcome outcome = run(r);
        stream.breached = outcome.breached;
        return stream.breached ? rows : RowSubset{work.left_by_half, outcome.left_rows};
    }
};

// Searches by the scan for the rows that have left the screen. That is rare, so REF is indexed a part at a time, and no
// float32 copy of the tile is kept.
void scan_rows(Stream &stream, const gpc_tile_pair &whole, const Work &work, RowSubset rows) {
    gpc_tile_pair part = whole;
    part.index = work.scan_index;
    part.work = work.scan_work;
    part.use = {};
    for (uint32_t first = 0; rows.count && first < whole.ref.rows && !stream.cancelled(); first += work.scan_ref_rows) {
        part.ref = gpc_tile_part(&whole.problem, &whole.ref, first,
                                 (uint32_t)gpc_min(work.scan_ref_rows, whole.ref.rows - first));
        scan_variant.index(stream, whole.problem, part.ref, part.index, nullptr);
        for (uint32_t done = 0; done < rows.count; done += SCANNED_AT_ONCE)
            scan_subset(stream, part, rows.part(done, (uint32_t)gpc_min(SCANNED_AT_ONCE, rows.count - done)));
    }
}

template <Scorer *SCORE> void search(Stream &stream, const gpc_tile_pair &tile_pair) {
    gpc_arena index = gpc_arena_at(tile_pair.index), work = gpc_arena_at(tile_pair.work);
    Screening s = {stream, SCORE, tile_pair, Index(index, tile_pair.problem, tile_pair.ref.rows),
                   Work(work, tile_pair.problem, tile_pair.obs.rows)};
    begin_lists(stream, tile_pair);
    RowSubset rows = method_rows(tile_pair);
    if (rows.count && s.index.has_bytes && s.int8_pays(rows)) rows = s.search_in_int8(rows);
    if (rows.count && !stream.breached) rows = s.search_in_fp16(rows);
    scan_rows(stream, tile_pair, s.work, rows);
    end_lists(stream, tile_pair);
}

template <Scorer *SCORE> constexpr Variant variant_with(decltype(gpc_variant::usable) usable) {
    return {.base = {.method = GPC_SCREEN,
                     .usable = usable,
                     .index_bytes = layout_bytes<Index>,
                     .index_work_bytes = work_bytes<Copies>,
                     .search_work_bytes = work_bytes<Work>,
                     .drops_copies = true,
                     .row_order = GPC_IN_STRATA},
            .index = build_index,
            .search = search<SCORE>};
}

} // namespace

const Variant screen_wgmma_variant =
    variant_with<screen_by_wgmma>([](gpc_device_traits device, const gpc_problem *) { return has_wgmma(device); });
const Variant screen_mma_variant = variant_with<screen_by_mma>(nullptr);

} // namespace gpc
