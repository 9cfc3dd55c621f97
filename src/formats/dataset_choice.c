#include "formats/dataset_choice.h"

#include "formats/space.h"

#include <stdlib.h>

enum { MAX_LISTED_COLUMNS = 24, AXIS_COUNT = GPC_LATITUDE + 1 };

static gpc_status heading_of(const gpc_dataset *dataset, gpc_heading *heading, gpc_error *err) {
    gpc_span *names = malloc((dataset->column_count + (size_t)1) * sizeof *names);
    if (!names) return GPC_NO_MEMORY(err);
    for (uint32_t c = 0; c < dataset->column_count; c++) names[c] = gpc_span_of(dataset->columns[c].name);
    *heading = (gpc_heading){dataset->name, names, dataset->column_count};
    return GPC_OK;
}

gpc_status gpc_dataset_find_columns(const gpc_dataset *dataset, const char *list, gpc_column_selection *selection,
                                    gpc_error *err) {
    gpc_heading heading;
    GPC_TRY(heading_of(dataset, &heading, err));
    gpc_status status = gpc_column_selection_parse(selection, list, heading, err);
    free((void *)heading.names);
    return status;
}

void gpc_describe_column(const gpc_dataset *dataset, uint32_t column, gpc_strbuf *out) {
    const gpc_column *c = &dataset->columns[column];
    const char *type = c->type_name ? c->type_name : gpc_column_type_name(c->type);
    gpc_strbuf_add(out, "'%s' (%s", gpc_column_name(c).text, gpc_excerpt_of(type).text);
    for (uint32_t d = dataset->is_table; !c->is_opaque && d < c->dimensions.rank; d++) {
        const char *name = c->dimensions.names[d];
        gpc_strbuf_add(out, "%s%s%s%" PRIu64, d > dataset->is_table ? " x " : ", ",
                       name ? gpc_excerpt_of(name).text : "", name ? " " : "", c->dimensions.sizes[d]);
    }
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

static bool is_number(const gpc_column *column) { return gpc_column_type_is_number(column->type); }

/* Takes the declared coordinates among some columns. An axis that several of them claim is left to their names. */
static gpc_status choose_declared(const gpc_dataset *dataset, uint32_t first, uint32_t end, bool lat_lon,
                                  gpc_column_selection *selection, gpc_error *err) {
    static const gpc_axis counterparts[AXIS_COUNT] = {[GPC_AXIS_X] = GPC_LONGITUDE,
                                                      [GPC_AXIS_Y] = GPC_LATITUDE,
                                                      [GPC_AXIS_Z] = GPC_AXIS_Z,
                                                      [GPC_LONGITUDE] = GPC_AXIS_X,
                                                      [GPC_LATITUDE] = GPC_AXIS_Y};
    uint32_t counts[AXIS_COUNT] = {0}, columns[AXIS_COUNT] = {0};
    for (uint32_t c = first; c < end; c++) {
        /* Of several geometries, the first has the say. */
        gpc_axis axis = dataset->columns[c].axis;
        bool is_taken = counts[axis] || counts[counterparts[axis]];
        if (dataset->columns[c].is_part &&
            (is_taken || (axis == GPC_AXIS_Z && c != gpc_max(columns[GPC_AXIS_Y], columns[GPC_LATITUDE]) + 1)))
            continue;
        counts[axis]++;
        columns[dataset->columns[c].axis] = c;
    }
    bool on_sphere = counts[GPC_LONGITUDE] || counts[GPC_LATITUDE];
    gpc_axis east = on_sphere ? GPC_LONGITUDE : GPC_AXIS_X, north = on_sphere ? GPC_LATITUDE : GPC_AXIS_Y;
    if (counts[east] != 1 || counts[north] != 1) return GPC_OK;
    GPC_TRY(gpc_column_selection_add(selection, columns[lat_lon ? north : east], err));
    GPC_TRY(gpc_column_selection_add(selection, columns[lat_lon ? east : north], err));
    return !lat_lon && counts[GPC_AXIS_Z] == 1 ? gpc_column_selection_add(selection, columns[GPC_AXIS_Z], err) : GPC_OK;
}

/* A geometry stands for its coordinates, and a struct for its fields. */
static gpc_status add_parts(const gpc_dataset *dataset, gpc_heading heading, const gpc_column *whole, bool lat_lon,
                            gpc_column_selection *selection, gpc_error *err) {
    uint32_t before = selection->count;
    GPC_TRY(
        choose_declared(dataset, whole->first_part, whole->first_part + whole->part_count, lat_lon, selection, err));
    if (selection->count > before) return GPC_OK;
    gpc_column_selection parts = {0};
    gpc_heading own = {heading.file, heading.names + whole->first_part, whole->part_count};
    gpc_status status = lat_lon ? gpc_column_selection_lat_lon(&parts, own, true, err) : GPC_OK;
    if (status == GPC_OK && !parts.count) status = gpc_column_selection_range(&parts, 0, own.width, err);
    for (uint32_t i = 0; i < parts.count && status == GPC_OK; i++)
        status = gpc_column_selection_add(selection, whole->first_part + parts.columns[i], err);
    gpc_column_selection_free(&parts);
    return status;
}

static gpc_status choose_listed(const gpc_dataset *dataset, gpc_heading heading, const char *list, bool lat_lon,
                                gpc_column_selection *selection, gpc_error *err) {
    gpc_column_selection listed = {0};
    gpc_status status = gpc_column_selection_parse(&listed, list, heading, err);
    for (uint32_t i = 0; i < listed.count && status == GPC_OK; i++) {
        const gpc_column *column = &dataset->columns[listed.columns[i]];
        status = column->part_count ? add_parts(dataset, heading, column, lat_lon, selection, err)
                                    : gpc_column_selection_add(selection, listed.columns[i], err);
    }
    gpc_column_selection_free(&listed);
    return status;
}

/* An index that is named like a coordinate may have been meant as one. */
static void note_index(const gpc_read_options *options, const gpc_dataset *dataset, const gpc_column *column) {
    if (column->is_index && is_number(column) && gpc_name_is_coordinate(gpc_span_of(column->name)))
        gpc_note(options->callbacks, "%s: '%s' is the table's index, so it is left out; --columns chooses it",
                 dataset->name, gpc_column_name(column).text);
}

static gpc_status choose_undeclared(const gpc_open_request *request, const gpc_dataset *dataset, gpc_heading heading,
                                    gpc_column_selection *selection, gpc_error *err) {
    uint32_t arrays = 0, array = 0, others = 0;
    for (uint32_t c = 0; c < dataset->column_count; c++) {
        const gpc_column *column = &dataset->columns[c];
        note_index(request->options, dataset, column);
        if (!column->is_part && !column->is_index) GPC_TRY(gpc_column_selection_add(selection, c, err));
    }
    GPC_TRY(gpc_column_selection_remove(selection, request->options->group_columns, heading, err));
    bool all_numbers = selection->count > 0;
    gpc_error used = {""};
    for (uint32_t i = 0; i < selection->count; i++) {
        const gpc_column *column = &dataset->columns[selection->columns[i]];
        if (is_number(column) && column->dimensions.rank > 1) arrays++, array = selection->columns[i];
        all_numbers &= is_number(column) && !column->calendar &&
                       gpc_dimensions_agree(&column->dimensions, &dataset->columns[selection->columns[0]].dimensions);
        others += !gpc_name_is_coordinate(gpc_span_of(column->name));
        if (i < MAX_LISTED_COLUMNS) gpc_error_append(&used, "%s%s", i ? ", " : "", gpc_column_name(column).text);
    }
    if (arrays == 1) return gpc_column_selection_range(selection, array, array + 1, err);
    if (arrays || !all_numbers) return ask_for_columns(dataset, err);
    if (others && others < selection->count && request->options->check_values)
        gpc_note(request->options->callbacks,
                 "%s: all %u columns are taken as coordinates (%s); --columns chooses others", dataset->name,
                 selection->count, used.message);
    return GPC_OK;
}

/* A search's result has the CSV's columns, or ann-benchmarks' array. */
static void choose_ids(gpc_metadata *metadata, gpc_heading heading, gpc_column_selection *selection) {
    gpc_error ignored;
    metadata->preview.ranked = gpc_column_selection_parse(selection, "obs,rank,ref", heading, &ignored) == GPC_OK;
    if (!metadata->preview.ranked && gpc_column_selection_parse(selection, "neighbors", heading, &ignored) != GPC_OK)
        gpc_column_selection_free(selection);
}

static gpc_status select_columns(const gpc_open_request *request, const gpc_dataset *dataset, gpc_heading heading,
                                 gpc_column_selection *selection, gpc_error *err) {
    const gpc_read_options *options = request->options;
    bool lat_lon = gpc_metric_takes_lat_lon(options->metric.id);
    if (options->columns) return choose_listed(dataset, heading, options->columns, lat_lon, selection, err);
    if (options->prefer_ids) choose_ids(request->metadata, heading, selection);
    if (selection->count) return GPC_OK;
    GPC_TRY(choose_declared(dataset, 0, dataset->column_count, lat_lon, selection, err));
    if (!selection->count && lat_lon) GPC_TRY(gpc_column_selection_lat_lon(selection, heading, true, err));
    return selection->count ? GPC_OK : choose_undeclared(request, dataset, heading, selection, err);
}

/* Adds the dimensions of one more coordinate. Without names, only axes of different lengths are told apart. */
static bool widen_space(gpc_dimensions *space, const gpc_dimensions *column, bool only_axes) {
    if (space->rank && !column->names[0] && !only_axes) return gpc_dimensions_agree(space, column);
    gpc_placement placement = gpc_place_column(column, space);
    for (uint32_t d = 0; d < column->rank; d++) {
        if (placement.places[d] != GPC_NOT_IN_SPACE) continue;
        if (space->rank == GPC_MAX_RANK) return false;
        space->names[space->rank] = column->names[d];
        space->sizes[space->rank++] = column->sizes[d];
    }
    return !placement.is_ambiguous;
}

/* One array gives rows of its last dimension. Several give a coordinate each, over all their dimensions. */
static gpc_status find_space(gpc_dataset *dataset, const gpc_column_selection *selection, gpc_dimensions *space,
                             gpc_error *err) {
    const gpc_column *first = &dataset->columns[selection->columns[0]];
    bool only_axes = true;
    *space = (gpc_dimensions){0};
    for (uint32_t i = 0; i < selection->count; i++) {
        const gpc_column *column = &dataset->columns[selection->columns[i]];
        if (!is_number(column))
            return GPC_FAIL(
                err, GPC_EINPUT,
                "%s: the column '%s' holds no numbers of a type that can be read; choose others with --columns",
                dataset->name, gpc_column_name(column).text);
        GPC_TRY(gpc_dataset_prepare(dataset, selection->columns[i], err));
        gpc_dimensions rows = column->dimensions;
        if (rows.rank > 2 && selection->count == 1)
            return GPC_FAIL(err, GPC_EINPUT, "%s: '%s' has %u dimensions; reshape it to (rows, columns)", dataset->name,
                            gpc_column_name(column).text, rows.rank);
        if (rows.rank == 2 && (dataset->is_table || selection->count == 1)) rows.rank = 1;
        only_axes &= rows.rank == 1;
        if (!widen_space(space, &rows, only_axes))
            return GPC_FAIL(err, GPC_EINPUT,
                            "%s: '%s' and '%s' differ in shape; choose columns with a value for each row",
                            dataset->name, gpc_column_name(first).text, gpc_column_name(column).text);
    }
    if (gpc_dimensions_size(space) <= (uint64_t)1 << 56) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT, "%s: the chosen columns span more than 2^56 rows, which is the limit",
                    dataset->name);
}

static void warn(const gpc_open_request *request, const gpc_dataset *dataset, const gpc_column_selection *selection) {
    const gpc_read_options *options = request->options;
    const gpc_column *first = &dataset->columns[selection->columns[0]];
    const gpc_dimensions *space = &request->metadata->space;
    bool lat_lon = gpc_metric_takes_lat_lon(options->metric.id), has_degrees = false;
    for (uint32_t i = 0; i < selection->count; i++)
        has_degrees |= dataset->columns[selection->columns[i]].axis >= GPC_LONGITUDE;
    if (!options->check_values) return;
    if (has_degrees && !lat_lon)
        gpc_note(options->callbacks,
                 "warning: %s: it holds longitudes and latitudes, which %s takes for a plane; give --metric haversine",
                 dataset->name, gpc_metric_names[options->metric.id]);
    if (lat_lon && selection->count == 2 && (first->axis == GPC_LONGITUDE || first->axis == GPC_AXIS_X))
        gpc_note(
            options->callbacks,
            "warning: %s: '%s' is read as the latitude, against what the file says; --columns takes the latitude first",
            dataset->name, gpc_column_name(first).text);
    if (lat_lon && dataset->crs && first->axis == GPC_AXIS_Y)
        gpc_note(options->callbacks,
                 "warning: %s: its system, %s, does not seem to be in degrees; if it is projected, give --metric l2",
                 dataset->name, gpc_excerpt_of(dataset->crs).text);
    if (space->rank > first->dimensions.rank && !space->names[0])
        gpc_note(options->callbacks,
                 "%s: the chosen columns differ in length, so they are the axes of a grid of %" PRIu64 " rows",
                 dataset->name, gpc_dimensions_size(space));
}

static gpc_status choose(const gpc_open_request *request, gpc_dataset *dataset, gpc_heading heading,
                         gpc_column_selection *selection, gpc_error *err) {
    gpc_metadata *metadata = request->metadata;
    const gpc_read_options *options = request->options;
    bool reordered = false, has_lists = false;
    GPC_TRY(select_columns(request, dataset, heading, selection, err));
    GPC_TRY(find_space(dataset, selection, &metadata->space, err));
    warn(request, dataset, selection);
    for (uint32_t i = 0; i < selection->count; i++)
        has_lists |= dataset->columns[selection->columns[i]].dimensions.rank > metadata->space.rank;
    if (!has_lists) {
        GPC_TRY(gpc_names_of(&metadata->names, selection, heading, err));
        /* Where the file told the latitude, the other input's order cannot overrule it. */
        if (options->columns || !gpc_metric_takes_lat_lon(options->metric.id))
            GPC_TRY(gpc_follow_order(&metadata->names, selection, dataset->name, options, &reordered, err));

        for (uint32_t i = 0; i < gpc_min(selection->count, GPC_PREVIEWED_COLUMNS); i++)
            metadata->preview.names[i] = gpc_column_name(&dataset->columns[selection->columns[i]]);
    }
    gpc_metadata_hash_order(metadata, selection);
    return GPC_OK;
}

gpc_status gpc_dataset_choose(const gpc_open_request *request, gpc_dataset *dataset, gpc_column_selection *selection,
                              gpc_error *err) {
    gpc_heading heading;
    GPC_TRY(heading_of(dataset, &heading, err));
    gpc_status status = choose(request, dataset, heading, selection, err);
    free((void *)heading.names);
    return status;
}
