/* A space is the shape that an input's rows have in their file: one dimension for a table, and more for a grid. Rows
 * count through it in C order. A column may lack some of its dimensions, have them in another order, or have more. */
#pragma once

#include "formats/dataset.h"

enum { GPC_NOT_IN_SPACE = -1 };

/* How a column lies in a space. */
typedef struct gpc_placement {
    int places[GPC_MAX_RANK]; /* For each of the column's dimensions, that of the space; or GPC_NOT_IN_SPACE. */
    gpc_dimensions cell;      /* Those that are not in the space, and have more than one value. */
    uint32_t shared;          /* How many are in it. */
    bool is_ambiguous;        /* Its dimensions have no names, and their sizes fit the space in several ways. */
} gpc_placement;

/* Matches a column's dimensions with a space's: by name, or where one has no name by size and order. */
gpc_placement gpc_place_column(const gpc_dimensions *column, const gpc_dimensions *space);

/* Reads the cells that some prepared columns have for `count` rows of a space. */
gpc_status gpc_space_read(gpc_dataset *dataset, const gpc_dimensions *space, gpc_threads threads,
                          const gpc_column_read *reads, size_t read_count, uint64_t first, size_t count,
                          gpc_error *err);

/* The largest box of at most `max` positions that starts at position `first` and leaves no gap. Gives its size. */
uint64_t gpc_space_box(const gpc_dimensions *space, uint64_t first, uint64_t max, gpc_box *box);

/* Whether a box of an array leaves no gap in C order. Then `first` and `count` get its positions. */
bool gpc_box_is_run(const gpc_dimensions *array, const gpc_box *box, uint64_t *first, uint64_t *count);
