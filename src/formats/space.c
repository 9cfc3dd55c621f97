#include "formats/space.h"

#include <stdlib.h>

static bool is_same_dimension(const gpc_dimensions *a, uint32_t i, const gpc_dimensions *b, uint32_t j) {
    return a->sizes[i] == b->sizes[j] && (!a->names[i] || !b->names[j] || strcmp(a->names[i], b->names[j]) == 0);
}

gpc_placement gpc_place_column(const gpc_dimensions *column, const gpc_dimensions *space) {
    gpc_placement placement = {0};
    unsigned taken = 0, also_fit = 0;
    for (uint32_t d = 0; d < column->rank; d++) {
        int *place = &placement.places[d];
        *place = GPC_NOT_IN_SPACE;
        for (uint32_t s = 0; s < space->rank; s++) {
            if (taken >> s & 1 || !is_same_dimension(column, d, space, s)) continue;
            if (*place == GPC_NOT_IN_SPACE) *place = (int)s;
            also_fit |= (unsigned)(space->sizes[s] > 1) << s;
        }
        if (*place != GPC_NOT_IN_SPACE) {
            taken |= 1U << *place;
            placement.shared++;
        } else if (column->sizes[d] != 1) {
            placement.cell.names[placement.cell.rank] = column->names[d];
            placement.cell.sizes[placement.cell.rank++] = column->sizes[d];
        }
    }
    placement.is_ambiguous = also_fit & ~taken;
    return placement;
}

uint64_t gpc_space_box(const gpc_dimensions *space, uint64_t first, uint64_t max, gpc_box *box) {
    uint64_t size = 1;
    bool whole = true; /* The faster dimensions are all covered from end to end. */
    *box = (gpc_box){0};
    for (uint32_t d = space->rank; d--; first /= space->sizes[d]) {
        box->start[d] = first % space->sizes[d];
        box->count[d] = whole ? gpc_clamp(max / size, 1, space->sizes[d] - box->start[d]) : 1;
        whole &= box->count[d] == space->sizes[d];
        size *= box->count[d];
    }
    return size;
}

bool gpc_box_is_run(const gpc_dimensions *array, const gpc_box *box, uint64_t *first, uint64_t *count) {
    *first = 0;
    *count = 1;
    for (uint32_t d = 0; d < array->rank; d++) {
        if (*count > 1 && box->count[d] != array->sizes[d]) return false;
        *first = *first * array->sizes[d] + box->start[d];
        *count *= box->count[d];
    }
    return true;
}

/* How the values of a box are visited to give the cells of its rows: nested loops, the slowest first. */
typedef struct walk {
    uint32_t depth;
    uint64_t counts[2 * GPC_MAX_RANK], strides[2 * GPC_MAX_RANK];
} walk;

static char *gather(const walk *w, uint32_t level, const char *from, size_t size, char *to) {
    if (level == w->depth) return mempcpy(to, from, size);
    for (uint64_t i = 0; i < w->counts[level]; i++)
        to = gather(w, level + 1, from + i * w->strides[level] * size, size, to);
    return to;
}

static bool is_in_order(const walk *w) {
    uint64_t stride = 1;
    for (uint32_t level = w->depth; level--; stride *= w->counts[level])
        if (w->counts[level] > 1 && w->strides[level] != stride) return false;
    return true;
}

/* Finds the column's box for a box of the space, and the walk through it. Gives the number of its values. */
static size_t plan_walk(const gpc_dimensions *column, const gpc_dimensions *space, const gpc_box *rows, gpc_box *box,
                        walk *w) {
    gpc_placement placement = gpc_place_column(column, space);
    *w = (walk){.depth = space->rank + column->rank - placement.shared};
    memcpy(w->counts, rows->count, space->rank * sizeof *w->counts);
    size_t values = 1;
    for (uint32_t d = column->rank, next = w->depth; d--; values *= box->count[d]) {
        int place = placement.places[d];
        uint32_t level = place == GPC_NOT_IN_SPACE ? --next : (uint32_t)place;
        box->start[d] = place == GPC_NOT_IN_SPACE ? 0 : rows->start[place];
        box->count[d] = w->counts[level] = place == GPC_NOT_IN_SPACE ? column->sizes[d] : rows->count[place];
        w->strides[level] = values;
    }
    return values;
}

static gpc_status read_box(gpc_dataset *dataset, const gpc_dimensions *space, gpc_threads threads, gpc_column_read read,
                           const gpc_box *rows, gpc_error *err) {
    const gpc_column *column = &dataset->columns[read.column];
    gpc_box box = {0};
    walk w;
    size_t size = gpc_column_value_bytes(column), values = plan_walk(&column->dimensions, space, rows, &box, &w);
    if (!values) return GPC_OK;
    if (is_in_order(&w)) return dataset->ops->read(dataset, threads, &read, 1, &box, err);
    char *buffer = calloc(values, size + 1);
    if (!buffer) return GPC_NO_MEMORY(err);
    gpc_column_read raw = {read.column, buffer, (uint8_t *)buffer + values * size};
    gpc_status status = dataset->ops->read(dataset, threads, &raw, 1, &box, err);
    gather(&w, 0, buffer, size, read.values);
    if (read.missing) gather(&w, 0, (char *)raw.missing, 1, (char *)read.missing);
    free(buffer);
    return status;
}

gpc_status gpc_space_read(gpc_dataset *dataset, const gpc_dimensions *space, gpc_threads threads,
                          const gpc_column_read *reads, size_t read_count, uint64_t first, size_t count,
                          gpc_error *err) {
    if (!count) return GPC_OK;
    if (dataset->is_table)
        return dataset->ops->read(dataset, threads, reads, read_count, &(gpc_box){{first}, {count}}, err);
    for (size_t i = 0; i < read_count; i++) {
        gpc_column_read read = reads[i];
        const gpc_column *column = &dataset->columns[read.column];
        gpc_placement placement = gpc_place_column(&column->dimensions, space);
        for (uint64_t done = 0, rows; done < count; done += rows) {
            gpc_box box;
            rows = gpc_space_box(space, first + done, count - done, &box);
            GPC_TRY(read_box(dataset, space, threads, read, &box, err));
            uint64_t values = rows * gpc_dimensions_size(&placement.cell);
            read.values = (char *)read.values + values * gpc_column_value_bytes(column);
            if (read.missing) read.missing += values;
        }
    }
    return GPC_OK;
}
