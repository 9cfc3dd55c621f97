#include "formats/text/choice.h"

#include <ctype.h>

enum { SHOWN_NAMES = 12, MAX_AXES = 3 };

bool gpc_has_index_column(gpc_heading heading) {
    return heading.names && heading.width > 1 &&
           (gpc_span_is(heading.names[0], "") || gpc_span_is(heading.names[0], "Unnamed: 0"));
}

static bool is_label(const gpc_dialect *dialect, uint32_t column) {
    return column == dialect->label_columns[0] || column == dialect->label_columns[1];
}

static bool leaves_out_first(const gpc_dialect *dialect, gpc_heading heading, const gpc_read_options *options) {
    return !options->keep_index && (dialect->has_row_names || gpc_has_index_column(heading));
}

static gpc_status choose_labels(gpc_dialect *dialect, gpc_heading heading, const gpc_read_options *options,
                                gpc_error *err) {
    for (size_t i = 0; i < GPC_LABEL_ROLES; i++) {
        if (!options->labels[i]) continue;
        GPC_TRY(gpc_column_selection_parse(&dialect->selection, options->labels[i], heading, err));
        if (dialect->selection.count > 1)
            return GPC_FAIL(err, GPC_EINPUT, "%s: a label is one column; name only one", heading.file);
        dialect->label_columns[i] = dialect->selection.columns[0];
    }
    return GPC_OK;
}

/* Chooses every column except the labels, the groups and an index. */
static gpc_status choose_the_rest(gpc_dialect *dialect, gpc_heading heading, const gpc_read_options *options,
                                  gpc_error *err) {
    gpc_column_selection *selection = &dialect->selection;
    uint32_t kept = 0;
    dialect->selects_all = true;
    GPC_TRY(gpc_column_selection_range(selection, leaves_out_first(dialect, heading, options), heading.width, err));
    for (uint32_t i = 0; i < selection->count; i++)
        if (!is_label(dialect, selection->columns[i])) selection->columns[kept++] = selection->columns[i];
    selection->count = kept;
    if (kept) return gpc_column_selection_remove(selection, options->group_columns, heading, err);
    return GPC_FAIL(err, GPC_EINPUT, "%s: it has no column but the label; choose the values with --columns",
                    heading.file);
}

/* Chooses the latitude and the longitude by their names. The first release read ra,dec and x,y in the file's order, so
 * `reordered` changes the reading hash, and its checkpoints of such a file are not resumed. */
static gpc_status choose_lat_lon(gpc_dialect *dialect, gpc_heading heading, gpc_error *err) {
    gpc_column_selection *selection = &dialect->selection;
    GPC_TRY(gpc_column_selection_lat_lon(selection, heading, false, err));
    if (selection->count) return GPC_OK;
    GPC_TRY(gpc_column_selection_lat_lon(selection, heading, true, err));
    dialect->reordered = selection->count && selection->columns[0] > selection->columns[1];
    return GPC_OK;
}

gpc_status gpc_choose_columns(gpc_dialect *dialect, gpc_heading heading, const gpc_read_options *options,
                              gpc_error *err) {
    gpc_error ignored;
    dialect->selects_all = dialect->reordered = false;
    GPC_TRY(choose_labels(dialect, heading, options, err));
    if (options->columns) return gpc_column_selection_parse(&dialect->selection, options->columns, heading, err);
    if (heading.names && gpc_metric_takes_lat_lon(options->metric.id)) {
        GPC_TRY(choose_lat_lon(dialect, heading, err));
        if (dialect->selection.count) return GPC_OK;
    }
    dialect->preview.ranked = options->prefer_ids && gpc_column_selection_parse(&dialect->selection, "obs,rank,ref",
                                                                                heading, &ignored) == GPC_OK;
    return dialect->preview.ranked ? GPC_OK : choose_the_rest(dialect, heading, options, err);
}

static gpc_short_text name_of(gpc_heading heading, uint32_t column) {
    return gpc_excerpt(heading.names[column].begin, heading.names[column].end);
}

static void warn_of_swapped_lat_lon(const gpc_column_selection *selection, gpc_heading heading,
                                    const gpc_callbacks *callbacks) {
    const gpc_span names[] = {heading.names[selection->columns[0]], heading.names[selection->columns[1]]};
    const gpc_heading pair = {heading.file, names, GPC_COUNT(names)};
    gpc_column_selection lat_lon = {0};
    gpc_error ignored;
    if (gpc_column_selection_lat_lon(&lat_lon, pair, false, &ignored) == GPC_OK && !lat_lon.count)
        gpc_column_selection_lat_lon(&lat_lon, pair, true, &ignored);
    if (lat_lon.count && lat_lon.columns[0] == 1)
        gpc_note(callbacks,
                 "warning: %s: '%s' is read as the latitude and '%s' as the longitude, against their names; "
                 "--columns takes the latitude first",
                 heading.file, name_of(heading, selection->columns[0]).text,
                 name_of(heading, selection->columns[1]).text);
    gpc_column_selection_free(&lat_lon);
}

/* Coordinates are a few axes, or a series such as v1, v2 and so on. */
static bool names_more_than_coordinates(const gpc_dialect *dialect, gpc_heading heading) {
    uint32_t axes = 0, numbered = 0, others = 0;
    uint32_t count = dialect->selects_all ? dialect->selection.count : heading.width;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t c = dialect->selects_all ? dialect->selection.columns[i] : i;
        gpc_span name = heading.names[c];
        if (is_label(dialect, c) || (c == 0 && gpc_has_index_column(heading))) continue;
        if (name.begin < name.end && isdigit((unsigned char)name.end[-1]))
            numbered++;
        else if (gpc_name_is_coordinate(name))
            axes++;
        else
            others++;
    }
    uint32_t all = axes + numbered + others;
    return all > 1 && (all > dialect->selection.count || (numbered != all && (axes != all || axes > MAX_AXES)));
}

static void note_columns_used(const gpc_column_selection *selection, gpc_heading heading,
                              const gpc_callbacks *callbacks) {
    GPC_LOCAL_STRBUF(list);
    for (uint32_t i = 0; i < gpc_min(selection->count, SHOWN_NAMES); i++)
        gpc_strbuf_add(&list, "%s'%s'", i ? ", " : "", name_of(heading, selection->columns[i]).text);
    if (selection->count > SHOWN_NAMES)
        gpc_strbuf_add(&list, " ... '%s'", name_of(heading, selection->columns[selection->count - 1]).text);
    gpc_note(callbacks, "%s: the %u columns %s are used as coordinates; --columns chooses others", heading.file,
             selection->count, gpc_strbuf_text(&list));
}

static void measure_selection(gpc_dialect *dialect) {
    for (uint32_t i = 0; i < dialect->selection.count; i++)
        dialect->selection_end = (uint32_t)gpc_max(dialect->selection_end, dialect->selection.columns[i] + 1);
    dialect->selection_leads = dialect->selection_end == dialect->selection.count;
    for (size_t i = 0; i < GPC_LABEL_ROLES; i++)
        dialect->label_follows |=
            dialect->label_columns[i] != GPC_NO_COLUMN && dialect->label_columns[i] >= dialect->selection_end;
}

gpc_status gpc_finalise_columns(gpc_dialect *dialect, gpc_heading heading, const gpc_read_options *options,
                                gpc_error *err) {
    gpc_column_selection *selection = &dialect->selection;
    measure_selection(dialect);
    if (dialect->selects_all && leaves_out_first(dialect, heading, options) && !is_label(dialect, 0))
        gpc_note(options->callbacks, "%s: column 1 has no name, so it is left out as an index", heading.file);
    if (!heading.names) return GPC_OK;
    GPC_TRY(gpc_names_of(&dialect->names, selection, heading, err));
    /* Where the names told the latitude, the other input's order cannot overrule them. */
    if (dialect->selects_all || options->columns)
        GPC_TRY(gpc_follow_order(&dialect->names, selection, heading.file, options, &dialect->reordered, err));
    for (uint32_t i = 0; i < gpc_min(selection->count, GPC_PREVIEWED_COLUMNS); i++)
        dialect->preview.names[i] = name_of(heading, selection->columns[i]);
    if (!options->check_values) return GPC_OK;
    if (options->columns && gpc_metric_takes_lat_lon(options->metric.id) && selection->count == 2)
        warn_of_swapped_lat_lon(selection, heading, options->callbacks);
    if (!options->columns && names_more_than_coordinates(dialect, heading))
        note_columns_used(selection, heading, options->callbacks);
    return GPC_OK;
}
