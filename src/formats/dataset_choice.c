#include "formats/dataset_choice.h"

#include <stdlib.h>

enum { MAX_LISTED_COLUMNS = 24, AXIS_COUNT = GPC_AXIS_Z + 1 };

static gpc_status heading_of(const gpc_dataset *dataset, gpc_heading *heading, gpc_error *err) {
    gpc_span *names = malloc((dataset->column_count + (size_t)1) * sizeof *names);
    if (!names) return GPC_NO_MEMORY(err);
    for (uint32_t c = 0; c < dataset->column_count; c++)
        names[c] = (gpc_span){dataset->columns[c].name, strchr(dataset->columns[c].name, 0)};
    *heading = (gpc_heading){dataset->name, names, dataset->column_count};
    return GPC_OK;
}

static gpc_short_text name_of(const gpc_column *column) { return gpc_excerpt(column->name, strchr(column->name, 0)); }

void gpc_describe_column(const gpc_dataset *dataset, uint32_t column, gpc_strbuf *out) {
    const gpc_column *c = &dataset->columns[column];
    gpc_strbuf_add(out, "'%s' (%s", name_of(c).text, gpc_column_type_name(c->type));
    for (uint32_t d = dataset->is_table; d < c->dimensions.rank; d++)
        gpc_strbuf_add(out, "%s%" PRIu64, d ? " x " : ", ", c->dimensions.sizes[d]);
    gpc_strbuf_add(out, ")");
}

static gpc_status ask_for_columns(const gpc_dataset *dataset, gpc_error *err) {
    if (!dataset->column_count) return GPC_FAIL(err, GPC_EINPUT, "%s: it holds no columns or arrays", dataset->name);
    GPC_LOCAL_STRBUF(list);
    for (uint32_t c = 0; c < gpc_min(dataset->column_count, MAX_LISTED_COLUMNS); c++) {
        if (c) gpc_strbuf_add(&list, ", ");
        gpc_describe_column(dataset, c, &list);
    }
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: choose the coordinates with --columns, --obs-columns or --ref-columns; it has %s%s",
                    dataset->name, gpc_strbuf_text(&list),
                    dataset->column_count > MAX_LISTED_COLUMNS ? " and more, which 'gpucomp info' lists" : "");
}

static bool is_number(const gpc_column *column) { return column->type != GPC_COLUMN_OTHER; }

/* An axis that several columns claim is left to their names. */
static gpc_status choose_declared(const gpc_dataset *dataset, bool lat_lon, gpc_column_selection *selection,
                                  gpc_error *err) {
    uint32_t counts[AXIS_COUNT] = {0}, columns[AXIS_COUNT] = {0};
    for (uint32_t c = 0; c < dataset->column_count; c++) {
        counts[dataset->columns[c].axis]++;
        columns[dataset->columns[c].axis] = c;
    }
    const gpc_axis east = GPC_AXIS_X, north = GPC_AXIS_Y;
    if (counts[east] != 1 || counts[north] != 1) return GPC_OK;
    GPC_TRY(gpc_column_selection_add(selection, columns[lat_lon ? north : east], err));
    GPC_TRY(gpc_column_selection_add(selection, columns[lat_lon ? east : north], err));
    return !lat_lon && counts[GPC_AXIS_Z] == 1 ? gpc_column_selection_add(selection, columns[GPC_AXIS_Z], err) : GPC_OK;
}

static bool has_same_shape(const gpc_dimensions *a, const gpc_dimensions *b) {
    return a->rank == b->rank && memcmp(a->sizes, b->sizes, a->rank * sizeof *a->sizes) == 0;
}

static gpc_status choose_undeclared(const gpc_open_request *request, const gpc_dataset *dataset,
                                    gpc_column_selection *selection, gpc_error *err) {
    uint32_t arrays = 0, array = 0, others = 0;
    bool all_numbers = dataset->column_count > 0;
    for (uint32_t c = 0; c < dataset->column_count; c++) {
        const gpc_column *column = &dataset->columns[c];
        if (is_number(column) && column->dimensions.rank > 1) arrays++, array = c;
        all_numbers &= is_number(column) && has_same_shape(&column->dimensions, &dataset->columns[0].dimensions);
        others += !gpc_name_is_coordinate((gpc_span){column->name, strchr(column->name, 0)});
    }
    if (arrays == 1) return gpc_column_selection_add(selection, array, err);
    if (arrays || !all_numbers) return ask_for_columns(dataset, err);
    gpc_error used = {""};
    for (uint32_t c = 0; c < dataset->column_count; c++) {
        GPC_TRY(gpc_column_selection_add(selection, c, err));
        if (selection->count <= MAX_LISTED_COLUMNS)
            gpc_error_append(&used, "%s%s", c ? ", " : "", name_of(&dataset->columns[c]).text);
    }
    if (others && others < selection->count && request->options->check_values)
        gpc_note(request->options->callbacks,
                 "%s: all %u columns are taken as coordinates (%s); --columns chooses others", dataset->name,
                 selection->count, used.message);
    return GPC_OK;
}

static gpc_status select_columns(const gpc_open_request *request, const gpc_dataset *dataset, gpc_heading heading,
                                 gpc_column_selection *selection, gpc_error *err) {
    const gpc_read_options *options = request->options;
    bool lat_lon = gpc_metric_takes_lat_lon(options->metric.id);
    if (options->columns) return gpc_column_selection_parse(selection, options->columns, heading, err);
    GPC_TRY(choose_declared(dataset, lat_lon, selection, err));
    if (!selection->count && lat_lon) GPC_TRY(gpc_column_selection_lat_lon(selection, heading, true, err));
    return selection->count ? GPC_OK : choose_undeclared(request, dataset, selection, err);
}

/* One array gives rows of its last dimension. Several give a coordinate each, and are flattened in C order. */
static gpc_status find_space(const gpc_dataset *dataset, gpc_dataset_choice *choice, gpc_error *err) {
    for (uint32_t i = 0; i < choice->selection.count; i++) {
        const gpc_column *column = &dataset->columns[choice->selection.columns[i]];
        gpc_dimensions rows = column->dimensions;
        if (!is_number(column))
            return GPC_FAIL(
                err, GPC_EINPUT,
                "%s: the column '%s' holds no numbers of a type that can be read; choose others with --columns",
                dataset->name, name_of(column).text);
        if (rows.rank > 2 && choice->selection.count == 1)
            return GPC_FAIL(err, GPC_EINPUT, "%s: '%s' has %u dimensions; reshape it to (rows, columns)", dataset->name,
                            name_of(column).text, rows.rank);
        if (rows.rank == 2 && (dataset->is_table || choice->selection.count == 1)) rows.rank = 1;
        const gpc_column *first = &dataset->columns[choice->selection.columns[0]];
        if (i && !has_same_shape(&rows, &choice->space))
            return GPC_FAIL(err, GPC_EINPUT,
                            "%s: '%s' and '%s' differ in shape; choose columns with a value for each row",
                            dataset->name, name_of(first).text, name_of(column).text);
        choice->space = rows;
    }
    if (gpc_dimensions_size(&choice->space) <= (uint64_t)1 << 56) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT, "%s: the chosen columns span more than 2^56 rows, which is the limit",
                    dataset->name);
}

static gpc_status choose(const gpc_open_request *request, const gpc_dataset *dataset, gpc_heading heading,
                         gpc_dataset_choice *choice, gpc_error *err) {
    gpc_metadata *metadata = request->metadata;
    gpc_column_selection *selection = &choice->selection;
    bool reordered = false;
    GPC_TRY(select_columns(request, dataset, heading, selection, err));
    GPC_TRY(find_space(dataset, choice, err));
    bool has_lists = false;
    for (uint32_t i = 0; i < selection->count; i++)
        has_lists |= dataset->columns[selection->columns[i]].dimensions.rank > choice->space.rank;
    if (!has_lists) {
        GPC_TRY(gpc_names_of(&metadata->names, selection, heading, err));
        GPC_TRY(gpc_follow_order(&metadata->names, selection, dataset->name, request->options, &reordered, err));
        for (uint32_t i = 0; i < gpc_min(selection->count, GPC_PREVIEWED_COLUMNS); i++)
            metadata->preview.names[i] = name_of(&dataset->columns[selection->columns[i]]);
    }
    gpc_metadata_hash_order(metadata, selection);
    return GPC_OK;
}

gpc_status gpc_dataset_choose(const gpc_open_request *request, const gpc_dataset *dataset, gpc_dataset_choice *choice,
                              gpc_error *err) {
    gpc_heading heading;
    GPC_TRY(heading_of(dataset, &heading, err));
    gpc_status status = choose(request, dataset, heading, choice, err);
    free((void *)heading.names);
    return status;
}
