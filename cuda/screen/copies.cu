// Computes: which rows of a REF tile have gpc_copies_kept lower rows with the same bytes.
// Layout:   a stable sort by hash puts copies side by side. Only in a long run of one hash are the rows compared, by a
//           thread each.
// Bound:    the sort.
#include "screen/copies.cuh"

namespace gpc {
namespace {

// In a smaller tile, every copy fits among a row's candidates.
constexpr uint32_t BLOCK = 256, MIN_ROWS = 1024;

__global__ void screen_number_rows_kernel(Copies copies) {
    if (size_t row = thread_index(); row < copies.count) copies.hashes.places[row] = (uint32_t)row;
}

// Where the run of a sorted row's hash begins, if it is longer than `kept`; or else the number of rows. A run that is
// so long reaches half as far from each of its rows, one way or the other.
__device__ uint32_t long_run_of(const Copies &copies, uint32_t i, uint32_t kept) {
    const uint64_t *keys = copies.sorted.keys;
    uint32_t half = kept / 2;
    if (!(i >= half && keys[i - half] == keys[i]) && !(i + half < copies.count && keys[i + half] == keys[i]))
        return copies.count;
    uint32_t first = gpc_first_reaching(keys, 0, i, keys[i]);
    return first + kept < copies.count && keys[first + kept] == keys[i] ? first : copies.count;
}

template <class Word> __device__ bool are_equal(const char *a, const char *b, size_t bytes) {
    bool equal = true;
#pragma unroll 4
    for (size_t i = 0; i < bytes / sizeof(Word); i++) equal &= ((const Word *)a)[i] == ((const Word *)b)[i];
    return equal;
}

__global__ void screen_compare_copies_kernel(Copies copies, const char *rows, size_t row_bytes, uint32_t kept) {
    size_t i = thread_index();
    uint32_t first = i < copies.count ? long_run_of(copies, (uint32_t)i, kept) : copies.count;
    if (first == copies.count) return;
    const char *own = rows + copies.sorted.places[i] * row_bytes,
               *other = rows + copies.sorted.places[first] * row_bytes;
    copies.is_copy[i] = ((uintptr_t)rows | row_bytes) % sizeof(uint64_t) ? are_equal<char>(own, other, row_bytes)
                                                                         : are_equal<uint64_t>(own, other, row_bytes);
}

// What to write where, in one packing.
struct Hiding {
    uint32_t *biases, word;
};

__global__ void screen_hide_copies_kernel(Copies copies, uint32_t kept, uint32_t unshuffle_step, Hiding halves,
                                          Hiding bytes) {
    size_t i = thread_index();
    uint32_t first = i < copies.count ? long_run_of(copies, (uint32_t)i, kept) : copies.count, lower = 0;
    if (first == copies.count || !copies.is_copy[i]) return;
    for (uint32_t j = first; j < i && lower < kept; j++) lower += copies.is_copy[j];
    if (lower < kept) return;
    uint32_t index = gpc_shuffled_row(copies.sorted.places[i], unshuffle_step, copies.count);
    halves.biases[index] = halves.word;
    if (bytes.biases) bytes.biases[index] = bytes.word;
}

Hiding hiding_in(const gpc_problem &problem, const RefPanels &ref) {
    gpc_rounding rounding = rounding_for(problem, ref.operand);
    return {ref.biases, gpc_bias_word(&rounding, -INFINITY)};
}

} // namespace

Copies::Copies(gpc_arena &arena, const gpc_problem &problem, uint32_t rows)
    : count(gpc_copies_kept(&problem) && rows >= MIN_ROWS ? rows : 0), hashes(gpc_keyed_layout(&arena, count)),
      sorted(gpc_keyed_layout(&arena, count)), is_copy(GPC_TAKE(&arena, uint8_t, count)),
      sort_work(gpc_arena_take(&arena, count ? sort_temporary_bytes(count) : 0)) {}

void hide_copies(Stream &stream, const gpc_problem &problem, const gpc_tile &tile, const Copies &copies,
                 const RefPanels &halves, const RefPanels *bytes) {
    uint32_t kept = gpc_copies_kept(&problem), blocks = blocks_for(copies.count, BLOCK);
    screen_number_rows_kernel<<<blocks, BLOCK, 0, stream.handle>>>(copies);
    sort_keys(stream, {copies.hashes, copies.sorted, copies.count, 32, copies.sort_work});
    screen_compare_copies_kernel<<<blocks, BLOCK, 0, stream.handle>>>(
        copies, (const char *)tile.stored, problem.columns * gpc_dtype_size(tile.dtype), kept);
    screen_hide_copies_kernel<<<blocks, BLOCK, 0, stream.handle>>>(copies, kept, gpc_unshuffle_step(copies.count),
                                                                   hiding_in(problem, halves),
                                                                   bytes ? hiding_in(problem, *bytes) : Hiding{});
}

} // namespace gpc
