// Hides from the screen the copies of a REF row that are too high to be anyone's neighbours. Without that, a row near
// thousands of copies would have them all as candidates.
#pragma once

#include "screen/screen.cuh"

namespace gpc {

// The work space for finding them.
struct Copies {
    uint32_t count; // of the rows, or 0 if none are to be hidden
    gpc_keyed hashes, sorted;
    uint8_t *is_copy; // of each sorted row: it equals the first with its hash
    void *sort_work;

    Copies(gpc_arena &arena, const gpc_problem &problem, uint32_t rows);
};

// Gives those rows the bias that reaches no limit, in both packings. `hashes.keys` must have each row's hash.
void hide_copies(Stream &stream, const gpc_problem &problem, const gpc_tile &tile, const Copies &copies,
                 const RefPanels &halves, const RefPanels *bytes);

} // namespace gpc
