#include "table/column_reader.h"

#include "formats/dataset_choice.h"
#include "table/time_text.h"

static gpc_status find_kept(gpc_column_reader *r, const char *list, gpc_cell_form form, gpc_error *err) {
    gpc_kept_columns_free(&r->kept);
    return gpc_kept_columns_find(&r->kept, r->input, (gpc_keep_request){list, form, .is_optional = true}, err);
}

/* A text's first column may be an index, and so may a table's last. The input's own choice leaves those out. */
static gpc_status keep_only_column(gpc_column_reader *r, gpc_error *err) {
    gpc_kept_columns *kept = &r->kept;
    bool is_text = gpc_metadata_is_text(&r->input->metadata);
    if (kept->count > (is_text || r->input->columns == 1 ? 2 : 1) || r->input->columns > 1)
        return GPC_FAIL(err, GPC_EINPUT, "%s: it has %u columns, but a file of groups must have one%s", r->input->name,
                        (unsigned)gpc_max(kept->count, r->input->columns),
                        is_text ? "; put values that hold a separator in quotes" : "");
    if (is_text && kept->count) kept->columns[0] = kept->columns[kept->count - 1];
    kept->count = (uint32_t)gpc_min(kept->count, 1);
    return GPC_OK;
}

static gpc_column_type type_of_plain(const gpc_input *plain) {
    const char *stored = plain->metadata.stored_type;
    bool has_bits = plain->options.keeps_integers && stored && strstr(stored, "64");
    return gpc_column_type_named(has_bits ? stored : gpc_dtype_names[plain->dtype]);
}

static gpc_status open_plain(gpc_column_reader *r, const char *name, gpc_error *err) {
    gpc_read_options options = r->input->options;
    options.columns = name;
    options.rows = (gpc_slice){0};
    options.order = NULL;
    options.check_values = options.defers_skipping = false;
    options.keeps_integers = r->input->files.count <= 1;
    options.callbacks = &gpc_no_callbacks;
    GPC_TRY(gpc_input_open_again(r->input, &options, &r->plain, err));
    r->column = (gpc_column){name, type_of_plain(r->plain), {1, {r->plain->columns}}};
    return GPC_OK;
}

long double gpc_column_reader_round(const gpc_column_reader *r, long double number) {
    if (!gpc_column_type_is_float(r->column.type) || r->column.type == GPC_COLUMN_F64) return number;
    return gpc_round_to((gpc_dtype)gpc_column_type_dtype(r->column.type), (double)number);
}

/* A date or a time is compared as its text, which ISO 8601 puts in order. */
gpc_status gpc_column_reader_open(gpc_column_reader *r, gpc_input *input, const char *name, gpc_error *err) {
    r->input = input;
    r->kept_reader.kept = &r->kept;
    GPC_TRY(find_kept(r, name ? name : "all", GPC_CELLS_PLAIN, err));
    const gpc_column *typed = r->kept.columns;
    if (r->kept.count && typed->is_opaque && !typed->is_rounded) {
        r->has_date = typed->calendar;
        r->is_time = r->has_date || (typed->type_name && strncmp(typed->type_name, "time", strlen("time")) == 0);
        GPC_TRY(find_kept(r, name ? name : "all", GPC_CELLS_AS_TEXT, err));
    }
    if (!name) GPC_TRY(keep_only_column(r, err));
    if (r->kept.count)
        r->column = r->kept.columns[0];
    else
        GPC_TRY(open_plain(r, name, err));
    r->missing = (double)gpc_column_reader_round(r, gpc_missing_number(&input->options.text));
    const char *shown = name ? name : (r->column.name ? r->column.name : "1");
    r->name = gpc_excerpt_of(shown);
    if (r->kept.count <= 1 && gpc_dimensions_size(&r->column.dimensions) <= 1) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT, "%s: '%s' has several values for each row, but a filter needs one", input->name,
                    r->name.text);
}

void gpc_column_reader_close(gpc_column_reader *r) {
    gpc_kept_reader_close(&r->kept_reader);
    gpc_kept_columns_free(&r->kept);
    gpc_input_close(&r->plain);
    gpc_values_free(&r->values);
}

gpc_status gpc_column_reader_fetch(gpc_column_reader *r, uint64_t first, size_t count, gpc_error *err) {
    gpc_threads threads = r->input->options.threads;
    void *room;
    gpc_values_clear(&r->values);
    if (!r->plain) return gpc_kept_read(&r->kept_reader, threads, first, count, &r->values, err);
    GPC_TRY(gpc_values_extend(&r->values, count, gpc_dtype_size(r->plain->dtype), &room, err));
    return gpc_input_read(r->plain, threads, first, count, room, err);
}

static long double number_at(const gpc_column_reader *r, size_t index) {
    if (r->column.type == GPC_COLUMN_I64) return (long double)((const int64_t *)r->values.bytes)[index];
    if (r->column.type == GPC_COLUMN_U64) return (long double)((const uint64_t *)r->values.bytes)[index];
    return gpc_column_value(r->values.bytes, r->column.type, index);
}

gpc_datum gpc_column_reader_at(const gpc_column_reader *r, size_t index) {
    if (r->values.missing[index]) return (gpc_datum){true};
    if (gpc_column_type_is_number(r->column.type)) {
        long double number = number_at(r, index);
        return (gpc_datum){number != number || number == r->missing, number};
    }
    gpc_span text = gpc_values_at(&r->values, r->column.fixed_bytes, index);
    if (r->column.is_untyped) text = gpc_span_trim(text);
    if (r->is_time) text = gpc_time_text_trim(text);
    const char *missing = r->input->options.text.missing;
    return (gpc_datum){text.begin == text.end || (missing && gpc_span_is(text, missing)), .text = text};
}
