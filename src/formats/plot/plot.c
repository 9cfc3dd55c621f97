/* Gathers a picture in two passes over the results: the first finds the ranges, and the second fills the bins and the
 * map. */
#include "formats/plot/plot.h"

#include "base/sort.h"
#include "core/maths.h"
#include "formats/plot/picture.h"

#include <stdlib.h>

enum { DISTANCE, X, Y }; /* The columns of GPC_EXPORT_NEAREST. */
enum { SAMPLES = 8192, MIN_MAP_SIDE = 200 };

/* What the first pass finds. */
typedef struct survey {
    double low[3], high[3]; /* For each column. */
    /* The distance of every `step`th row that has one. When they fill their room, every other one is dropped. */
    double samples[SAMPLES];
    size_t sample_count;
    uint64_t step;
} survey;

/* Takes one OBS row. Its distance is infinite if it has no neighbour, and its position NaN if it was skipped. */
typedef void row_visitor(gpc_picture *picture, survey *s, const double row[3]);

static gpc_status visit_rows(gpc_export *out, row_visitor *visit, gpc_picture *picture, survey *s, gpc_error *err) {
    for (;;) {
        const gpc_values *values;
        size_t rows;
        GPC_TRY(out->next(out, &values, &rows, err));
        if (!rows) return GPC_OK;
        for (size_t i = 0; i < rows; i++) {
            double row[3] = {NAN, NAN, NAN};
            for (uint32_t c = 0; c < out->column_count; c++) row[c] = ((const double *)values[c].bytes)[i];
            visit(picture, s, row);
        }
    }
}

static void survey_row(gpc_picture *picture, survey *s, const double row[3]) {
    for (size_t c = DISTANCE; c <= Y; c++) {
        if (!isfinite(row[c])) continue;
        s->low[c] = gpc_lesser(s->low[c], row[c]);
        s->high[c] = gpc_greater(s->high[c], row[c]);
    }
    picture->unmatched += !isfinite(row[DISTANCE]);
    if (!isfinite(row[DISTANCE]) || picture->matched++ % s->step) return;
    s->samples[s->sample_count++] = row[DISTANCE];
    if (s->sample_count < SAMPLES) return;
    s->sample_count /= 2;
    s->step *= 2;
    for (size_t i = 0; i < s->sample_count; i++) s->samples[i] = s->samples[2 * i];
}

/* The narrowest range about a value whose labels can still be told apart. */
static double least_range(double value) { return gpc_greater(fabs(value) * 1e-9, 1e-100); }

/* The range ends at the 99th percentile if the rest would more than double it. */
static void choose_distances(gpc_picture *picture, survey *s) {
    picture->least = picture->matched ? s->low[DISTANCE] : 0;
    picture->largest = picture->matched ? s->high[DISTANCE] : 0;
    gpc_sort_doubles(s->samples, s->sample_count);
    double high = picture->largest, low = picture->least, usual = s->samples[s->sample_count * 99 / 100];
    if (usual > low && high - low > 2 * (usual - low)) high = usual;
    if (low > 0 && low < high / 4) low = 0;
    if (high - low < least_range(low)) high = low + gpc_greater(fabs(low), 1);
    picture->distance.low = low;
    picture->distance.high = high;
}

/* Gives an axis about `pixels` of `step` each, around `middle`. Returns its number of cells. */
static unsigned place_axis(gpc_picture_axis *axis, double middle, double pixels, double step, unsigned cell_pixels) {
    unsigned cells = (unsigned)(gpc_greater(pixels, MIN_MAP_SIDE) / cell_pixels);
    axis->low = middle - step * cells * cell_pixels / 2;
    axis->high = middle + step * cells * cell_pixels / 2;
    return cells;
}

/* Both axes have one scale. For places, that holds at the middle latitude. Few rows get large cells, to be seen. */
static void choose_map(gpc_picture *picture, const survey *s) {
    const double margin = 1.04;
    uint64_t rows = picture->matched + picture->unmatched;
    picture->cell_pixels = rows < 2000 ? 6 : (rows < 30000 ? 4 : (rows < 3000000 ? 2 : 1));
    double x = (s->low[X] + s->high[X]) / 2, y = (s->low[Y] + s->high[Y]) / 2, shrink = 1;
    if (picture->y.column->axis == GPC_LATITUDE)
        shrink = gpc_greater(cos(strcmp(picture->y.column->units, "rad") == 0 ? y : y * GPC_PI / 180), 0.2);
    double width = (s->high[X] - s->low[X]) * shrink * margin, height = (s->high[Y] - s->low[Y]) * margin;
    double step = gpc_greater(width / GPC_MAP_WIDTH, height / GPC_MAP_HEIGHT), far = gpc_greater(fabs(x), fabs(y));
    step = step ? gpc_greater(step, least_range(far) / MIN_MAP_SIDE) : gpc_greater(far * 1e-6, 1) / MIN_MAP_SIDE;
    picture->columns = place_axis(&picture->x, x, width / step, step / shrink, picture->cell_pixels);
    picture->rows = place_axis(&picture->y, y, height / step, step, picture->cell_pixels);
}

/* Which of `count` equal parts of an axis holds a value. */
static size_t part_of(gpc_picture_axis axis, double value, size_t count) {
    double part = (value - axis.low) / (axis.high - axis.low) * (double)count;
    return (size_t)gpc_lesser(gpc_greater(part, 0), (double)count - 1);
}

static void count_row(gpc_picture *picture, survey *s, const double row[3]) {
    bool is_matched = isfinite(row[DISTANCE]);
    if (is_matched && row[DISTANCE] > picture->distance.high)
        picture->beyond++;
    else if (is_matched)
        picture->bins[part_of(picture->distance, row[DISTANCE], GPC_PICTURE_BINS)]++;
    if (!picture->cells || isnan(row[X])) return;
    size_t from_top = picture->rows - 1 - part_of(picture->y, row[Y], picture->rows);
    gpc_map_cell *cell = &picture->cells[from_top * picture->columns + part_of(picture->x, row[X], picture->columns)];
    cell->has_rows = true;
    cell->matched += is_matched;
    cell->sum += is_matched ? row[DISTANCE] : 0;
}

static gpc_status gather(gpc_export *out, gpc_picture *picture, gpc_error *err) {
    survey s = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}, .step = 1};
    GPC_TRY(visit_rows(out, survey_row, picture, &s, err));
    choose_distances(picture, &s);
    if (s.low[X] <= s.high[X]) {
        picture->x.column = &out->columns[X];
        picture->y.column = &out->columns[Y];
        choose_map(picture, &s);
        picture->cells = calloc((size_t)picture->columns * picture->rows, sizeof *picture->cells);
        if (!picture->cells) return GPC_NO_MEMORY(err);
    }
    GPC_TRY(out->rewind(out, err));
    return visit_rows(out, count_row, picture, &s, err);
}

static gpc_status write_plot(gpc_export *out, gpc_error *err) {
    void *draw;
    GPC_TRY(gpc_module_symbol(&gpc_cairo_module, "gpc_draw_picture", out->name, &draw, err));
    gpc_picture picture = {.distance.column = &out->columns[DISTANCE]};
    gpc_status status = gather(out, &picture, err);
    if (status == GPC_OK) status = ((gpc_draw_function *)draw)(&picture, out, err);
    free(picture.cells);
    return status;
}

static const gpc_exporter exporter = {
    .contents = GPC_WRITES_NEIGHBOURS, .layout = GPC_EXPORT_NEAREST, .write = write_plot};

const gpc_format gpc_plot_format = {
    .extension = "png", .dtype = GPC_UNSET, .module = &gpc_cairo_module, .exporter = &exporter};
