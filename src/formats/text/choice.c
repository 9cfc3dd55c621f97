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
    return options->purpose != GPC_TO_DESCRIBE && (dialect->has_row_names || gpc_has_index_column(heading));
}

static gpc_status pick_labels(gpc_dialect *dialect, gpc_heading heading, const gpc_read_options *options,
                              gpc_error *err) {
    for (size_t i = 0; i < GPC_LABEL_ROLES; i++) {
        if (!options->labels[i]) continue;
        GPC_TRY(gpc_column_selection_parse(&dialect->picks, options->labels[i], heading, err));
        if (dialect->picks.count > 1)
            return GPC_FAIL(err, GPC_EINPUT, "%s: a label is one column; name only one", heading.file);
        dialect->label_columns[i] = dialect->picks.columns[0];
    }
    return GPC_OK;
}

/* All but the labels, and an index. */
static gpc_status pick_the_rest(gpc_dialect *dialect, gpc_heading heading, const gpc_read_options *options,
                                gpc_error *err) {
    gpc_column_selection *picks = &dialect->picks;
    uint32_t kept = 0;
    dialect->picks_all = true;
    GPC_TRY(gpc_column_selection_range(picks, leaves_out_first(dialect, heading, options), heading.width, err));
    for (uint32_t i = 0; i < picks->count; i++)
        if (!is_label(dialect, picks->columns[i])) picks->columns[kept++] = picks->columns[i];
    picks->count = kept;
    if (kept) return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT, "%s: it has no column but the label; choose the values with --columns",
                    heading.file);
}

/* Older checkpoints read ra,dec and x,y in the file's order, so `reordered` tells them from ours. */
static gpc_status pick_place(gpc_dialect *dialect, gpc_heading heading, gpc_error *err) {
    gpc_column_selection *picks = &dialect->picks;
    GPC_TRY(gpc_column_selection_lat_lon(picks, heading, false, err));
    if (picks->count) return GPC_OK;
    GPC_TRY(gpc_column_selection_lat_lon(picks, heading, true, err));
    dialect->reordered = picks->count && picks->columns[0] > picks->columns[1];
    return GPC_OK;
}

gpc_status gpc_choose_columns(gpc_dialect *dialect, gpc_heading heading, const gpc_read_options *options,
                              gpc_error *err) {
    gpc_error ignored;
    dialect->picks_all = dialect->reordered = false;
    GPC_TRY(pick_labels(dialect, heading, options, err));
    if (options->columns) return gpc_column_selection_parse(&dialect->picks, options->columns, heading, err);
    if (heading.names && options->metric.id == GPC_HAVERSINE) {
        GPC_TRY(pick_place(dialect, heading, err));
        if (dialect->picks.count) return GPC_OK;
    }
    dialect->preview.ranked = options->purpose == GPC_TO_SCORE &&
                              gpc_column_selection_parse(&dialect->picks, "obs,rank,ref", heading, &ignored) == GPC_OK;
    return dialect->preview.ranked ? GPC_OK : pick_the_rest(dialect, heading, options, err);
}

static gpc_short_text name_of(gpc_heading heading, uint32_t column) {
    return gpc_excerpt(heading.names[column].begin, heading.names[column].end);
}

static void warn_of_swapped_place(const gpc_column_selection *picks, gpc_heading heading,
                                  const gpc_callbacks *callbacks) {
    const gpc_span names[] = {heading.names[picks->columns[0]], heading.names[picks->columns[1]]};
    const gpc_heading pair = {heading.file, names, GPC_COUNT(names)};
    gpc_column_selection place = {0};
    gpc_error ignored;
    if (gpc_column_selection_lat_lon(&place, pair, false, &ignored) == GPC_OK && !place.count)
        gpc_column_selection_lat_lon(&place, pair, true, &ignored);
    if (place.count && place.columns[0] == 1)
        gpc_note(callbacks,
                 "warning: %s: '%s' is read as the latitude and '%s' as the longitude, against their names; "
                 "--columns takes the latitude first",
                 heading.file, name_of(heading, picks->columns[0]).text, name_of(heading, picks->columns[1]).text);
    gpc_column_selection_free(&place);
}

/* Coordinates are a few axes, or a series such as v1, v2 and so on. */
static bool names_more_than_coordinates(const gpc_dialect *dialect, gpc_heading heading) {
    uint32_t axes = 0, numbered = 0, others = 0;
    for (uint32_t c = gpc_has_index_column(heading); c < heading.width; c++) {
        gpc_span name = heading.names[c];
        if (is_label(dialect, c)) continue;
        if (name.begin < name.end && isdigit((unsigned char)name.end[-1]))
            numbered++;
        else if (gpc_name_is_coordinate(name))
            axes++;
        else
            others++;
    }
    uint32_t all = axes + numbered + others;
    return all > 1 && (all > dialect->picks.count || (numbered != all && (axes != all || axes > MAX_AXES)));
}

static void note_columns_used(const gpc_column_selection *picks, gpc_heading heading, const gpc_callbacks *callbacks) {
    gpc_page list = {""};
    for (uint32_t i = 0; i < gpc_min(picks->count, SHOWN_NAMES); i++)
        gpc_page_add(&list, "%s'%s'", i ? ", " : "", name_of(heading, picks->columns[i]).text);
    if (picks->count > SHOWN_NAMES)
        gpc_page_add(&list, " ... '%s'", name_of(heading, picks->columns[picks->count - 1]).text);
    gpc_note(callbacks, "%s: the %u columns %s are used as coordinates; --columns chooses others", heading.file,
             picks->count, list.text);
}

static void measure_picks(gpc_dialect *dialect) {
    for (uint32_t i = 0; i < dialect->picks.count; i++)
        dialect->picks_end = (uint32_t)gpc_max(dialect->picks_end, dialect->picks.columns[i] + 1);
    dialect->picks_lead = dialect->picks_end == dialect->picks.count;
    for (size_t i = 0; i < GPC_LABEL_ROLES; i++)
        dialect->label_follows |=
            dialect->label_columns[i] != GPC_NO_COLUMN && dialect->label_columns[i] >= dialect->picks_end;
}

gpc_status gpc_settle_columns(gpc_dialect *dialect, gpc_heading heading, const gpc_read_options *options,
                              gpc_error *err) {
    gpc_column_selection *picks = &dialect->picks;
    measure_picks(dialect);
    if (dialect->picks_all && leaves_out_first(dialect, heading, options) && !is_label(dialect, 0))
        gpc_note(options->callbacks, "%s: column 1 has no name, so it is left out as an index", heading.file);
    if (!heading.names) return GPC_OK;
    GPC_TRY(gpc_names_of(&dialect->names, picks, heading, err));
    /* Where the names told the latitude, the other input's order cannot overrule them. */
    if (dialect->picks_all || options->columns)
        GPC_TRY(gpc_follow_order(&dialect->names, picks, heading.file, options, &dialect->reordered, err));
    for (uint32_t i = 0; i < gpc_min(picks->count, GPC_PREVIEWED_COLUMNS); i++)
        dialect->preview.names[i] = name_of(heading, picks->columns[i]);
    if (options->purpose != GPC_TO_SEARCH) return GPC_OK;
    if (options->columns && options->metric.id == GPC_HAVERSINE && picks->count == 2)
        warn_of_swapped_place(picks, heading, options->callbacks);
    if (!options->columns && names_more_than_coordinates(dialect, heading))
        note_columns_used(picks, heading, options->callbacks);
    return GPC_OK;
}
