/* .safetensors: a uint64 length, a JSON object of that length with each tensor's type, shape and place, and
 * the values. */
#include "formats/dataset_rows.h"
#include "formats/stored_dataset.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum { LENGTH_BYTES = 8 };

/* Each of the functions below passes over one thing and the spaces before it, or gives false. */
static bool take(char **at, char wanted) {
    *at += strspn(*at, " \t\r\n");
    if (**at != wanted) return false;
    ++*at;
    return true;
}

/* Ends the string in place. Writers escape only quotes, backslashes and control characters, which stay as they are
 * written. */
static bool take_string(char **at, const char **text) {
    if (!take(at, '"')) return false;
    for (*text = *at; **at && **at != '"'; ++*at) *at += **at == '\\' && (*at)[1];
    if (!**at) return false;
    *(*at)++ = 0;
    return true;
}

/* Takes a list of whole numbers. It counts them all, and keeps those that fit. */
static bool take_numbers(char **at, uint64_t *numbers, uint32_t capacity, uint32_t *count) {
    *count = 0;
    if (!take(at, '[')) return false;
    if (take(at, ']')) return true;
    do {
        *at += strspn(*at, " \t\r\n");
        if (!isdigit((unsigned char)**at)) return false;
        uint64_t number = strtoull(*at, at, 10);
        if (*count < capacity) numbers[*count] = number;
        ++*count;
    } while (take(at, ','));
    return take(at, ']');
}

/* The free-form part of the header, which maps strings to strings. */
static bool take_metadata(char **at) {
    const char *text;
    if (take(at, 'n')) return take(at, 'u') && take(at, 'l') && take(at, 'l');
    if (!take(at, '{')) return false;
    if (take(at, '}')) return true;
    do {
        if (!take_string(at, &text) || !take(at, ':') || !take_string(at, &text)) return false;
    } while (take(at, ','));
    return take(at, '}');
}

static gpc_column_type type_named(const char *name) {
    gpc_column_type type = 0;
    while (gpc_column_type_is_number(type) && strcasecmp(name, gpc_column_type_name(type)) != 0) type++;
    return gpc_column_type_is_number(type) ? type : GPC_COLUMN_OTHER;
}

static bool take_tensor(char **at, gpc_column *column, uint64_t range[2]) {
    const char *key, *type = NULL;
    uint32_t rank = UINT32_MAX, offsets = 0;
    if (!take(at, '{')) return false;
    do {
        if (!take_string(at, &key) || !take(at, ':')) return false;
        bool taken = (strcmp(key, "dtype") == 0 && take_string(at, &type)) ||
                     (strcmp(key, "shape") == 0 && take_numbers(at, column->dimensions.sizes, GPC_MAX_RANK, &rank)) ||
                     (strcmp(key, "data_offsets") == 0 && take_numbers(at, range, 2, &offsets));
        if (!taken) return false;
    } while (take(at, ','));
    if (!type || rank == UINT32_MAX || offsets != 2) return false;
    column->type = rank <= GPC_MAX_RANK ? type_named(type) : GPC_COLUMN_OTHER;
    column->dimensions.rank = rank <= GPC_MAX_RANK ? rank : 0;
    return take(at, '}');
}

static gpc_status damaged_at(const gpc_stored_dataset *s, const char *at, gpc_error *err) {
    return GPC_FAIL(err, GPC_EINPUT, "%s: the header is damaged at byte %td; save it again", s->dataset.name,
                    LENGTH_BYTES + (at - s->header));
}

/* `values` is the offset of the first value. `end` is raised to the end of this tensor, counted from there. */
static gpc_status add_tensor(gpc_stored_dataset *s, char **at, const char *name, uint64_t values, uint64_t *end,
                             gpc_error *err) {
    gpc_column column = {.name = name};
    uint64_t range[2] = {0}, bytes;
    if (!take_tensor(at, &column, range)) return damaged_at(s, *at, err);
    bool overflow =
        __builtin_mul_overflow(gpc_dimensions_size(&column.dimensions), gpc_column_type_size(column.type), &bytes);
    if (range[1] < range[0] || (column.type != GPC_COLUMN_OTHER && (overflow || bytes != range[1] - range[0])))
        return GPC_FAIL(err, GPC_EINPUT, "%s: the shape and the offsets of '%s' disagree; save it again",
                        s->dataset.name, gpc_excerpt_of(name).text);
    *end = gpc_max(*end, range[1]);
    return gpc_stored_dataset_add(s, &column, values + range[0], err);
}

static gpc_status parse_header(gpc_stored_dataset *s, uint64_t values, gpc_error *err) {
    char *at = s->header;
    const char *name;
    uint64_t end = 0;
    if (!take(&at, '{')) return damaged_at(s, at, err);
    for (bool more = !take(&at, '}'); more;) {
        if (!take_string(&at, &name) || !take(&at, ':')) return damaged_at(s, at, err);
        if (strcmp(name, "__metadata__") != 0)
            GPC_TRY(add_tensor(s, &at, name, values, &end, err));
        else if (!take_metadata(&at))
            return damaged_at(s, at, err);
        more = take(&at, ',');
        if (!more && !take(&at, '}')) return damaged_at(s, at, err);
    }
    if (end == s->source->bytes - values) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: the header says that its tensors take %" PRIu64 " bytes, but %" PRIu64
                    " follow it; copy it again",
                    s->dataset.name, end, s->source->bytes - values);
}

static gpc_status open_dataset(const gpc_source *source, const gpc_read_options *options, gpc_dataset **dataset,
                               gpc_error *err) {
    uint64_t length;
    GPC_TRY(gpc_source_read(source, &length, sizeof length, 0, err));
    if (length > source->bytes - LENGTH_BYTES)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: this is no .safetensors file, or it is cut short; copy it again, or give --format",
                        source->name);
    /* The columns take up to twelve times the memory of the header that describes them. */
    if (length > gpc_min(options->memory / 128, 100 * GPC_MIB))
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: its header of %s is past the limit, which is 100 MiB and a 128th of --memory",
                        source->name, gpc_bytes_text((double)length).text);
    GPC_TRY(gpc_stored_dataset_new(source, LENGTH_BYTES, length, dataset, err));
    return parse_header((gpc_stored_dataset *)*dataset, LENGTH_BYTES + length, err);
}

static gpc_status open_safetensors(const gpc_open_request *request, gpc_rows **rows, gpc_error *err) {
    return gpc_dataset_rows(request, open_dataset, rows, err);
}

const gpc_format gpc_safetensors_format = {.extension = "safetensors", .dtype = GPC_UNSET, .open = open_safetensors};
