#include "formats/npy_fields.h"

#include "formats/stored_dataset.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_RECORD_BYTES = 16 << 20 };

/* Each of these passes over one thing and the spaces before it, or gives false. */
static bool take(char **at, char wanted) {
    *at += strspn(*at, " ");
    return **at == wanted && ++*at;
}

static bool take_string(char **at, const char **text) {
    if (!take(at, '\'') && !take(at, '"')) return false;
    char *end = strchr(*at, (*at)[-1]);
    if (!end) return false;
    *text = *at;
    *end = 0;
    *at = end + 1;
    return true;
}

/* The shape of a field that is itself an array, such as (2, 3). */
static bool take_shape(char **at, uint64_t *values) {
    if (!take(at, '(')) return false;
    while (!take(at, ')')) {
        uint64_t size = strtoull(*at, at, 10);
        if (!size || size > MAX_RECORD_BYTES || (*values *= size) > MAX_RECORD_BYTES) return false;
        take(at, ',');
    }
    return true;
}

/* Sets the column's type from a code such as "<f8", and gives the bytes of one value. */
static uint64_t parse_type(const char *code, gpc_column *column) {
    if (strlen(code) < 3) return 0;
    uint64_t size = gpc_min(strtoull(code + 2, NULL, 10), MAX_RECORD_BYTES + 1);
    column->type = code[1] == 'S' ? GPC_COLUMN_TEXT : GPC_COLUMN_OTHER;
    column->fixed_bytes = (uint32_t)size;
    for (gpc_column_type type = 0; gpc_column_type_is_number(type); type++)
        if (*gpc_column_type_name(type) == code[1] && gpc_column_type_size(type) == size) column->type = type;
    if (column->type == GPC_COLUMN_OTHER) column->type_name = code;
    return code[1] == 'U' ? 4 * size : size;
}

static gpc_status unreadable(const gpc_stored_dataset *s, gpc_error *err) {
    return GPC_FAIL(err, GPC_EINPUT, "%s: its fields are nested, hold objects or mix byte orders; save plain fields",
                    s->dataset.name);
}

static gpc_status parse_fields(gpc_stored_dataset *s, char *at, uint64_t rows, gpc_error *err) {
    bool has_little = false;
    for (at++; !take(&at, ']'); take(&at, ',')) {
        gpc_column column = {.dimensions = {1, {rows, 1}}};
        const char *code;
        if (!take(&at, '(') || !take_string(&at, &column.name) || !take(&at, ',') || !take_string(&at, &code) ||
            (take(&at, ',') && !take_shape(&at, &column.dimensions.sizes[1])) || !take(&at, ')'))
            return unreadable(s, err);
        uint64_t offset = s->record_bytes, size = parse_type(code, &column);
        column.dimensions.rank += column.dimensions.sizes[1] > 1;
        if (column.type == GPC_COLUMN_TEXT && column.dimensions.rank > 1) column.type = GPC_COLUMN_OTHER;
        s->record_bytes += size * column.dimensions.sizes[1];
        s->swapped |= *code == '>';
        has_little |= *code == '<';
        if (!size || s->record_bytes > MAX_RECORD_BYTES || (s->swapped && has_little)) return unreadable(s, err);
        if (*column.name) GPC_TRY(gpc_stored_dataset_add(s, &column, offset, err)); /* Padding has no name. */
    }
    return s->record_bytes ? GPC_OK : unreadable(s, err);
}

gpc_status gpc_npy_open_fields(const gpc_source *source, size_t offset, size_t bytes, size_t fields, uint64_t rows,
                               gpc_dataset **dataset, gpc_error *err) {
    GPC_TRY(gpc_stored_dataset_new(source, offset, bytes, dataset, err));
    gpc_stored_dataset *s = (gpc_stored_dataset *)*dataset;
    s->dataset.is_table = true;
    s->first_record = offset + bytes;
    GPC_TRY(parse_fields(s, s->header + fields, rows, err));
    uint64_t room = source->bytes - s->first_record;
    if (room / s->record_bytes == rows && room % s->record_bytes == 0) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: the header says %" PRIu64 " rows of %zu bytes, but %" PRIu64 " bytes follow it; copy it again",
                    source->name, rows, s->record_bytes, room);
}
