#include "table/export_columns.h"

#include "formats/dataset_choice.h"

#include <stdlib.h>
#include <strings.h>

enum { MAX_OWN_COLUMNS = GPC_PREVIEWED_COLUMNS };

typedef struct builder {
    gpc_export_columns *to;
    const char *name;
    const gpc_table *table;
    const gpc_keeping *keeping;
    bool may_miss; /* A line may stand for a missing neighbour. */
} builder;

static const char *const axis_names[] = {"x", "y", "z"};

static void add(const builder *b, gpc_origin origin, uint32_t index, gpc_column column) {
    b->to->has_coordinates |= origin == GPC_FROM_COORDINATE;
    b->to->origins[b->to->count] = (gpc_column_origin){origin, index};
    b->to->columns[b->to->count++] = column;
}

static void add_values(const builder *b) {
    const gpc_table *table = b->table;
    gpc_column column = {"values", gpc_column_type_named(gpc_dtype_names[table->dtype]), {1, {table->columns}}};
    const char *name = table->names;
    if (!name) add(b, GPC_FROM_VALUES, 0, column);
    for (uint32_t c = 0; name && c < table->columns; c++, name += strlen(name) + 1)
        add(b, GPC_FROM_VALUES, c, (gpc_column){name, column.type});
}

static void add_results(const builder *b) {
    gpc_export_layout layout = b->to->layout;
    const char *unit = gpc_metric_unit(b->keeping->metric);
    gpc_column ref = {"ref", GPC_COLUMN_I64, .nullable = b->may_miss};
    gpc_column distance = {"distance", GPC_COLUMN_F64, .nullable = b->may_miss, .units = *unit ? unit : NULL};
    if (layout == GPC_EXPORT_LINES) add(b, GPC_FROM_OBS_NUMBER, 0, (gpc_column){"obs", GPC_COLUMN_I64});
    if (b->table->content == GPC_ROW_COUNTS) {
        add(b, GPC_FROM_COUNT, 0, (gpc_column){gpc_count_name(b->table), GPC_COLUMN_I64});
        return;
    }
    if (layout == GPC_EXPORT_LINES && b->table->content == GPC_NEIGHBOUR_LISTS)
        add(b, GPC_FROM_RANK, 0, (gpc_column){"rank", GPC_COLUMN_I32, .nullable = b->may_miss});
    if (layout == GPC_EXPORT_POINTS) {
        /* A point without a neighbour has -1, which needs no mark. */
        add(b, GPC_FROM_DISTANCE, 0, distance);
        add(b, GPC_FROM_REF_NUMBER, 0,
            (gpc_column){"ref", b->table->ref_rows <= INT32_MAX ? GPC_COLUMN_I32 : GPC_COLUMN_I64});
        return;
    }
    add(b, GPC_FROM_REF_NUMBER, 0, ref);
    add(b, GPC_FROM_DISTANCE, 0, distance);
}

static gpc_status add_kept(const builder *b, size_t role, gpc_error *err) {
    gpc_kept_columns *kept = &b->to->kept[role];
    for (uint32_t c = 0; c < kept->count; c++) {
        gpc_column column = kept->columns[c];
        GPC_LOCAL_STRBUF(name);
        gpc_strbuf_add(&name, "%s_%s", role ? "ref" : "obs", column.name);
        column.name = gpc_kept_columns_copy(kept, gpc_span_of(gpc_strbuf_text(&name)));
        if (name.failed || !column.name) return GPC_NO_MEMORY(err);
        column.nullable |= role && b->may_miss;
        add(b, role ? GPC_FROM_REF : GPC_FROM_OBS, c, column);
    }
    return GPC_OK;
}

static uint32_t find_name(const gpc_column *columns, uint32_t count, const char *name) {
    uint32_t c = 0;
    while (c < count && strcasecmp(columns[c].name, name) != 0) c++;
    return c;
}

/* Starts with x, y and z: OBS's own if it has all three, and else the values that were searched. */
static gpc_status add_coordinates(const builder *b, gpc_error *err) {
    const gpc_kept_columns *own = &b->to->kept[0];
    const gpc_input *obs = b->keeping->inputs[0];
    bool has_own = true;
    for (uint32_t axis = 0; axis < 3; axis++)
        has_own &= find_name(own->columns, own->count, axis_names[axis]) < own->count;
    if (!has_own && obs->columns > 3)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: it holds points of up to 3 coordinates, but %s has %u; write .csv or .parquet", b->name,
                        obs->name, obs->columns);
    for (uint32_t axis = 0; axis < 3; axis++) {
        uint32_t c = find_name(own->columns, own->count, axis_names[axis]);
        gpc_column column = has_own ? own->columns[c] : (gpc_column){.type = GPC_COLUMN_F64};
        column.name = axis_names[axis];
        add(b, has_own ? GPC_FROM_OBS : GPC_FROM_COORDINATE, has_own ? c : axis, column);
    }
    return GPC_OK;
}

/* A result takes the place of an attribute of its name, as in a file that an earlier search wrote. */
static gpc_status add_points(const builder *b, const gpc_exporter *exporter, gpc_error *err) {
    gpc_export_columns *to = b->to;
    const gpc_kept_columns *own = &to->kept[0];
    if (!exporter->point_columns) GPC_TRY(add_coordinates(b, err));
    uint32_t first = to->count;
    add_results(b);
    GPC_TRY(add_kept(b, 1, err));
    uint32_t later = to->count - first;
    for (uint32_t c = 0; c < own->count; c++) {
        uint32_t same = find_name(to->columns, to->count, own->columns[c].name);
        if (same < to->count && to->origins[same].origin == GPC_FROM_OBS && to->origins[same].index != c)
            gpc_note(own->input->options.callbacks, "%s: '%s' is named like an earlier column, so it is not kept",
                     own->input->name, gpc_column_name(&own->columns[c]).text);
        if (same < to->count) continue;
        to->count -= later;
        memmove(to->columns + to->count + 1, to->columns + to->count, later * sizeof *to->columns);
        memmove(to->origins + to->count + 1, to->origins + to->count, later * sizeof *to->origins);
        add(b, GPC_FROM_OBS, c, own->columns[c]);
        to->count += later;
    }
    return GPC_OK;
}

/* Coordinates have a unit only where their file states one. A distance without one is marked with its metric. */
static gpc_status add_nearest(const builder *b, gpc_error *err) {
    const gpc_input *obs = b->keeping->inputs[0];
    gpc_metric_params metric = b->keeping->metric;
    gpc_column distance = {"distance", GPC_COLUMN_F64,
                           .long_name = gpc_metric_is_distance(metric.id) ? "distance" : "inner product"};
    gpc_column x = {"x", GPC_COLUMN_F64, .long_name = "x"}, y = {"y", GPC_COLUMN_F64, .long_name = "y"};
    bool is_lat_lon = gpc_metric_takes_lat_lon(metric.id);
    bool is_point = gpc_metric_can_wrap(metric.id) && (obs->columns == 2 || obs->columns == 3);
    if (is_lat_lon) {
        distance.units = *gpc_metric_unit(metric) ? gpc_metric_unit(metric) : "rad";
        x.long_name = "longitude";
        y.long_name = "latitude";
        y.axis = GPC_LATITUDE;
        x.units = y.units = metric.radians ? "rad" : "degrees";
    } else if (is_point && !obs->options.columns) {
        GPC_TRY(gpc_metadata_length_unit(&obs->metadata, &x.units, err));
        y.units = x.units;
        distance.units = metric.id == GPC_SQEUCLIDEAN ? NULL : x.units;
    }
    if (!distance.units && gpc_metric_is_distance(metric.id)) distance.units = gpc_metric_names[metric.id];
    add(b, GPC_FROM_DISTANCE, 0, distance);
    if (!is_lat_lon && !is_point) return GPC_OK;
    add(b, GPC_FROM_COORDINATE, 0, x);
    add(b, GPC_FROM_COORDINATE, 1, y);
    return GPC_OK;
}

static bool append_dimension(gpc_dimensions *to, const char *name, uint64_t size) {
    if (to->rank == GPC_MAX_RANK) return false;
    to->names[to->rank] = name;
    to->sizes[to->rank++] = size;
    return true;
}

/* Gives each column the dimensions of its whole array. A slice, or many files, have no shape but their count
 * of rows. */
static gpc_status make_arrays(const builder *b, gpc_error *err) {
    const gpc_input *obs = b->keeping->inputs[0];
    gpc_dimensions space = b->to->kept[0].space;
    if (!space.rank || gpc_dimensions_size(&space) != b->table->rows || obs->first_row)
        space = (gpc_dimensions){1, {b->table->rows}};
    if (space.rank == 1 && !space.names[0]) space.names[0] = "obs";
    for (uint32_t c = 0; c < b->to->count; c++) {
        gpc_dimensions cell = b->to->columns[c].dimensions, *whole = &b->to->columns[c].dimensions;
        bool fits = true, is_of_obs = b->to->origins[c].origin == GPC_FROM_OBS;
        *whole = space;
        if (b->to->layout == GPC_EXPORT_LISTS || (b->table->columns > 1 && !is_of_obs))
            fits = append_dimension(whole, "rank", b->table->columns);
        for (uint32_t d = 0; d < cell.rank; d++) fits &= append_dimension(whole, cell.names[d], cell.sizes[d]);
        if (!fits)
            return GPC_FAIL(err, GPC_EINPUT, "%s: '%s' would pass the limit of %d dimensions", b->name,
                            gpc_column_name(&b->to->columns[c]).text, GPC_MAX_RANK);
    }
    return GPC_OK;
}

static gpc_status find_points(const builder *b, const gpc_exporter *exporter, gpc_error *err) {
    gpc_input *obs = b->keeping->inputs[0];
    const gpc_format *format = obs->metadata.format;
    bool all = !exporter->point_columns;
    if (b->table->columns != 1)
        return GPC_FAIL(err, GPC_EINPUT, "%s: a point has room for one neighbour; give -k 1, or write .csv or .parquet",
                        b->name);
    if (!all && (!format || !format->exporter || format->exporter->point_columns != exporter->point_columns))
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: this format is written only for an OBS of its own kind, which %s is not; write .ply",
                        b->name, obs->name);
    gpc_keep_request request = {all ? "all" : exporter->point_columns, exporter->form, .only_numbers = all,
                                .is_optional = all};
    return gpc_kept_columns_find(&b->to->kept[0], obs, request, err);
}

/* Takes only OBS's space. */
static gpc_status find_space(const builder *b, gpc_error *err) {
    gpc_kept_columns *kept = &b->to->kept[0];
    kept->space = b->keeping->inputs[0]->metadata.space;
    for (uint32_t d = 0; d < kept->space.rank; d++) {
        const char **name = &kept->space.names[d];
        if (!*name) continue;
        *name = gpc_kept_columns_copy(kept, gpc_span_of(*name));
        if (!*name) return GPC_NO_MEMORY(err);
    }
    return GPC_OK;
}

static gpc_status find_kept(const builder *b, const gpc_exporter *exporter, gpc_error *err) {
    bool points = exporter->layout == GPC_EXPORT_POINTS;
    if (points) GPC_TRY(find_points(b, exporter, err));
    for (size_t role = points; role < 2 && gpc_layout_keeps_columns(exporter->layout); role++) {
        gpc_keep_request request = {b->keeping->lists[role], exporter->form, .only_numbers = points};
        if (request.list) GPC_TRY(gpc_kept_columns_find(&b->to->kept[role], b->keeping->inputs[role], request, err));
    }
    return exporter->layout == GPC_EXPORT_GRID ? find_space(b, err) : GPC_OK;
}

static gpc_status add_all(const builder *b, const gpc_exporter *exporter, gpc_error *err) {
    static const char *const label_names[] = {"obs_label", "ref_label"};
    if (b->table->content == GPC_VALUES) {
        add_values(b);
        return GPC_OK;
    }
    if (exporter->layout == GPC_EXPORT_POINTS) return add_points(b, exporter, err);
    if (exporter->layout == GPC_EXPORT_NEAREST) return add_nearest(b, err);
    add_results(b);
    for (uint32_t role = 0; role < 2 && exporter->layout == GPC_EXPORT_LINES; role++)
        if (b->table->labels[role])
            add(b, GPC_FROM_LABEL, role, (gpc_column){label_names[role], GPC_COLUMN_TEXT, .nullable = true});
    GPC_TRY(add_kept(b, 0, err));
    GPC_TRY(add_kept(b, 1, err));
    return exporter->layout == GPC_EXPORT_LINES ? GPC_OK : make_arrays(b, err);
}

gpc_status gpc_export_columns_find(gpc_export_columns *columns, const gpc_exporter *exporter, const char *name,
                                   const gpc_table *table, const gpc_keeping *keeping, gpc_error *err) {
    *columns = (gpc_export_columns){exporter->layout};
    builder b = {columns, name, table, keeping, keeping->unmatched || exporter->layout != GPC_EXPORT_LINES};
    GPC_TRY(find_kept(&b, exporter, err));
    size_t room = (size_t)MAX_OWN_COLUMNS + columns->kept[0].count + columns->kept[1].count;
    columns->count = 0;
    columns->columns = calloc(room, sizeof *columns->columns);
    columns->origins = calloc(room, sizeof *columns->origins);
    if (!columns->columns || !columns->origins) return GPC_NO_MEMORY(err);
    GPC_TRY(add_all(&b, exporter, err));
    for (uint32_t c = 0; c < columns->count; c++)
        for (uint32_t earlier = 0; earlier < c; earlier++)
            if (strcmp(columns->columns[earlier].name, columns->columns[c].name) == 0)
                return GPC_FAIL(err, GPC_EINPUT, "%s: two columns would be named '%s'; leave one out", name,
                                gpc_column_name(&columns->columns[c]).text);
    return GPC_OK;
}

void gpc_export_columns_free(gpc_export_columns *columns) {
    for (size_t role = 0; role < GPC_COUNT(columns->kept); role++) gpc_kept_columns_free(&columns->kept[role]);
    free(columns->columns);
    free(columns->origins);
    *columns = (gpc_export_columns){0};
}
