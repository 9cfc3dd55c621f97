/* .las and .laz. Every point format starts with x, y and z as int32, which the header scales and shifts. */
#include "formats/dataset_rows.h"
#include "formats/las/export.h"
#include "formats/las/points.h"
#include "formats/las/withheld.h"
#include "formats/strided.h"

static const char axes[] = "xyz";
static const gpc_span axis_names[] = {{axes, axes + 1}, {axes + 1, axes + 2}, {axes + 2, axes + 3}};

static gpc_status parse_header(const gpc_open_request *request, gpc_layout *layout, gpc_error *err) {
    gpc_las_header h;
    GPC_TRY(gpc_las_read_header(request->source, &h, err));
    gpc_las_layout(&h, layout);
    layout->names = axis_names;
    return gpc_las_check_header(request->source, &h, err);
}

static bool wants_attributes(const gpc_read_options *options) {
    gpc_column_selection selection = {0};
    gpc_error ignored;
    bool others = options->columns && gpc_column_selection_parse(&selection, options->columns,
                                                                 (gpc_heading){"", axis_names, 3}, &ignored) != GPC_OK;
    gpc_column_selection_free(&selection);
    bool has_groups = options->group_columns[0] || options->group_columns[1];
    return others || (has_groups && !options->columns) || options->for_cells || options->accept_unknown;
}

/* Plain coordinates lie at regular offsets, so they can be read from a compressed stream without a copy of it. */
static gpc_status open_las(const gpc_open_request *request, gpc_rows **rows, gpc_error *err) {
    gpc_las_header header;
    gpc_layout layout;
    GPC_TRY(gpc_las_read_header(request->source, &header, err));
    if (header.point_format & GPC_LAS_COMPRESSED || wants_attributes(request->options)) {
        GPC_TRY(gpc_dataset_rows(request, gpc_las_open_points, rows, err));
        return gpc_las_note_withheld(request, &header, err);
    }
    GPC_TRY(gpc_layout_find(request, parse_header, &layout, err));
    GPC_TRY(gpc_las_note_withheld(request, &header, err));
    return gpc_strided_rows(request, &layout, rows, err);
}

#define LAS_FORMAT(name, needs, writer)                                                                                \
    {                                                                                                                  \
        .extension = (name), .dtype = GPC_UNSET,                                                                       \
        .signature = GPC_SIGNATURE("LASF", "a LAS or LAZ file; give --format las"), .module = (needs),                 \
        .open = open_las, .compare = gpc_las_compare_crs, .length_unit = gpc_las_length_unit, .exporter = (writer)     \
    }

const gpc_format gpc_las_format = LAS_FORMAT("las", NULL, &gpc_las_exporter);
const gpc_format gpc_laz_format = LAS_FORMAT("laz", &gpc_laszip_module, &gpc_laz_exporter);
