/* gpucomp info. */
#include "commands/operands.h"
#include "formats/dataset_choice.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum { BATCH_BYTES = 1 << 20, SAMPLED_BATCHES = 1024, SHOWN_VALUES = 6, SHOWN_WIDTHS = 20, WIDEST_LIKELY = 4096 };

typedef struct range {
    double min, max;
    uint64_t others; /* values that are no finite number */
} range;

typedef struct survey {
    gpc_input *input;
    gpc_preview preview;
    range ranges[GPC_PREVIEWED_COLUMNS + 1]; /* the last is of all further columns */
    uint64_t rows;                           /* that were looked at */
} survey;

static gpc_short_text value_text(double value, gpc_dtype dtype) {
    gpc_short_text result = {""};
    if (gpc_dtype_is_float(dtype) && dtype != GPC_F64)
        gpc_write_float(result.text, (float)value);
    else if (fabs(value) < 0x1p53 && value == floor(value))
        gpc_write_integer(result.text, (int64_t)value);
    else
        gpc_write_double(result.text, value);
    return result;
}

static gpc_status list_layout(const gpc_source *source, gpc_dtype dtype, gpc_strbuf *out, gpc_error *err) {
    double first[SHOWN_VALUES];
    uint64_t values = source->bytes / gpc_dtype_size(dtype), shown = 0;
    GPC_TRY(gpc_source_read(source, first, gpc_min(values, SHOWN_VALUES) * gpc_dtype_size(dtype), 0, err));
    gpc_strbuf_add(out, "  --dtype %-3s starts", gpc_dtype_names[dtype]);
    for (size_t i = 0; i < gpc_min(values, SHOWN_VALUES); i++) gpc_strbuf_add(out, " %.7g", gpc_value(first, dtype, i));
    gpc_strbuf_add(out, "\n              --dim");
    for (uint64_t columns = 1; columns <= gpc_min(values, WIDEST_LIKELY); columns++) {
        /* Of many widths, only the round ones are likely. */
        if (values % columns || (shown >= SHOWN_WIDTHS && columns % 32 && columns % 100)) continue;
        gpc_strbuf_add(out, " %" PRIu64, columns);
        shown++;
    }
    gpc_strbuf_add(out, "\n");
    return GPC_OK;
}

static gpc_status list_layouts(const gpc_source *source, gpc_strbuf *out, gpc_error *err) {
    gpc_strbuf_add(out, "  format   headerless, %" PRIu64 " bytes; among the layouts that fit are\n", source->bytes);
    for (int dtype = 0; dtype < GPC_DTYPE_COUNT; dtype++)
        if (source->bytes % gpc_dtype_size((gpc_dtype)dtype) == 0)
            GPC_TRY(list_layout(source, (gpc_dtype)dtype, out, err));
    return GPC_OK;
}

static void take_batch(survey *s, const void *values, size_t rows) {
    const gpc_input *input = s->input;
    for (size_t row = 0; row < rows; row++, s->rows++) {
        for (uint32_t c = 0; c < input->columns; c++) {
            double value = gpc_value(values, input->dtype, row * input->columns + c);
            range *r = &s->ranges[gpc_min(c, GPC_PREVIEWED_COLUMNS)];
            *r = isfinite(value) ? (range){gpc_lesser(value, r->min), gpc_greater(value, r->max), r->others}
                                 : (range){r->min, r->max, r->others + 1};
            if (s->rows < GPC_PREVIEWED_ROWS && c < GPC_PREVIEWED_COLUMNS && !s->preview.separator)
                s->preview.fields[s->rows][c] = value_text(value, input->dtype);
        }
    }
}

/* A large file that can be read in any order is sampled. */
static gpc_status find_ranges(survey *s, gpc_run *run, gpc_error *err) {
    gpc_input *input = s->input;
    for (size_t i = 0; i < GPC_COUNT(s->ranges); i++) s->ranges[i] = (range){INFINITY, -INFINITY};
    if (!input->rows) return GPC_OK;
    size_t batch = gpc_max(gpc_ceil_div(BATCH_BYTES, gpc_input_row_bytes(input)), GPC_PREVIEWED_ROWS);
    uint64_t step = gpc_input_rows(input)->sequential ? batch : gpc_max(batch, input->rows / SAMPLED_BATCHES);
    void *values = malloc(batch * gpc_input_row_bytes(input));
    if (!values) return GPC_NO_MEMORY(err);
    gpc_status status = GPC_OK;
    for (uint64_t first = 0; first < input->rows && status == GPC_OK; first += step) {
        size_t rows = gpc_min(batch, input->rows - first);
        status =
            gpc_report_progress(&run->job->callbacks, "surveying", (double)first, (double)input->rows, "rows", err);
        if (status == GPC_OK) status = gpc_input_read(input, run->env.threads, first, rows, values, err);
        if (status == GPC_OK) take_batch(s, values, rows);
    }
    free(values);
    return status;
}

static void describe_format(const gpc_input *input, gpc_strbuf *out) {
    static const char *const separators[128] = {
        [','] = "commas", [';'] = "semicolons", ['\t'] = "tabs", ['|'] = "bars", [' '] = "spaces"};
    const gpc_metadata *metadata = &input->metadata;
    char separator = metadata->preview.separator;
    const char quoted[] = {'\'', isprint((unsigned char)separator) ? separator : '?', '\'', 0};
    if (separator)
        gpc_strbuf_add(out, "  format   text, separated by %s%s",
                       separators[(int)separator] ? separators[(int)separator] : quoted,
                       metadata->preview.decimal_comma ? ", with decimal commas" : "");
    else
        gpc_strbuf_add(out, "  format   %s%s", metadata->format ? metadata->format->extension : "text",
                       metadata->holds_ids ? ", of neighbours; these are their ids" : "");
    if (metadata->compression) gpc_strbuf_add(out, ", in %s", metadata->compression);
    gpc_strbuf_add(out, "; %s\n  rows     %" PRIu64 "\n  columns  %u\n  type     ",
                   gpc_bytes_text((double)metadata->file_bytes).text, input->rows, input->columns);
    if (metadata->stored_type) gpc_strbuf_add(out, "%s, read as ", metadata->stored_type);
    gpc_strbuf_add(out, "%s%s%s\n", gpc_dtype_names[input->dtype], metadata->big_endian ? ", big-endian" : "",
                   metadata->column_major ? ", in Fortran order" : "");
}

static void describe_lines(const gpc_line_counters *counters, gpc_strbuf *out) {
    for (int kind = 0; kind < GPC_LINE_KINDS; kind++) {
        GPC_LOCAL_STRBUF(line);
        if (gpc_line_counters_describe(counters, (gpc_line_kind)kind, &line))
            gpc_strbuf_add(out, "  note     %s\n", gpc_strbuf_text(&line));
    }
}

static void describe_range(const survey *s, range r, gpc_strbuf *out) {
    if (r.min > r.max)
        gpc_strbuf_add(out, "no numbers");
    else
        gpc_strbuf_add(out, "%s to %s", value_text(r.min, s->input->dtype).text,
                       value_text(r.max, s->input->dtype).text);
    if (r.others && r.min <= r.max) gpc_strbuf_add(out, ", and %" PRIu64 " missing or no finite number", r.others);
    gpc_strbuf_add(out, "\n");
}

static void describe_values(const survey *s, gpc_strbuf *out) {
    uint32_t columns = s->input->columns, shown = (uint32_t)gpc_min(columns, GPC_PREVIEWED_COLUMNS);
    int name_width = 0;
    for (uint32_t c = 0; c < shown; c++)
        name_width = (int)gpc_max((size_t)name_width, strlen(s->preview.names[c].text));
    gpc_strbuf_add(out, s->rows < s->input->rows ? "  ranges, in a sample of %" PRIu64 " rows\n" : "  ranges\n",
                   s->rows);
    for (uint32_t c = 0; c < shown; c++) {
        gpc_strbuf_add(out, "    %2u %-*s ", c + 1, name_width, s->preview.names[c].text);
        describe_range(s, s->ranges[c], out);
    }
    if (columns > shown) {
        gpc_strbuf_add(out, "    the rest: ");
        describe_range(s, s->ranges[shown], out);
    }
    gpc_strbuf_add(out, "  first rows\n");
    for (uint64_t row = 0; row < gpc_min(s->rows, GPC_PREVIEWED_ROWS); row++) {
        for (uint32_t c = 0; c < shown; c++)
            gpc_strbuf_add(out, "%s%s", c ? " | " : "    ", s->preview.fields[row][c].text);
        gpc_strbuf_add(out, columns > shown ? " | ...\n" : "\n");
    }
}

static void list_columns(const gpc_dataset *dataset, gpc_strbuf *out) {
    gpc_strbuf_add(out, "  --columns can choose from\n");
    for (uint32_t c = 0; c < dataset->column_count; c++) {
        gpc_strbuf_add(out, "    %2u ", c + 1);
        gpc_describe_column(dataset, c, out);
        gpc_strbuf_add(out, "\n");
    }
}

static void list_files(const gpc_file_set *files, gpc_strbuf *out) {
    gpc_strbuf_add(out, "  %zu files, each with the number of its first row\n", files->count);
    for (size_t i = 0; i < files->count; i++)
        gpc_strbuf_add(out, "    %12" PRIu64 " %s\n", files->first_rows[i], files->paths[i]);
}

static gpc_status describe(gpc_run *run, const gpc_operand *operand, gpc_strbuf *out, gpc_error *err) {
    const gpc_read_options anything = {.accept_ids = true,
                                       .accept_grids = true,
                                       .accept_unknown = true,
                                       .words_are_nan = true,
                                       .keep_index = true,
                                       .omit_line_notes = true};
    GPC_TRY(gpc_run_open_operand(run, operand, 0, run->job->settings.both, anything, err));
    const gpc_metadata *metadata = &run->io.inputs[0]->metadata;
    survey s = {.input = run->io.inputs[0], .preview = metadata->preview};
    gpc_strbuf_add(out, "%s\n", s.input->name);
    if (!metadata->file && s.input->files.count) list_files(&s.input->files, out);
    if (metadata->dataset) list_columns(metadata->dataset, out);
    if (metadata->shape_unknown) return metadata->dataset ? GPC_OK : list_layouts(metadata->source, out, err);
    GPC_TRY(find_ranges(&s, run, err));
    describe_format(s.input, out);
    describe_lines(&s.preview.lines, out);
    if (s.rows) describe_values(&s, out);
    return GPC_OK;
}

static gpc_status check_operands(const gpc_job *job, gpc_error *err) {
    return job->operand_count ? GPC_OK : GPC_FAIL(err, GPC_EINPUT, "info takes files: gpucomp info FILE...");
}

static gpc_status run_job(gpc_job *job, gpc_error *err) {
    for (size_t i = 0; i < job->operand_count; i++) {
        gpc_run run;
        GPC_LOCAL_STRBUF(out);
        gpc_run_begin(&run, job);
        gpc_status status = describe(&run, &job->operands[i], &out, err);
        gpc_run_end(&run);
        GPC_TRY(status);
        GPC_TRY(gpc_strbuf_append(&job->report, gpc_strbuf_text(&out), err));
    }
    return GPC_OK;
}

const gpc_command gpc_cmd_info = {.info = {"info", "FILE...", "tell what files hold"},
                                  .id = GPC_INFO,
                                  .max_operands = SIZE_MAX,
                                  .check = check_operands,
                                  .run = run_job};
