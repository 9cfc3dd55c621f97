#include "commands/options.h"

#include "base/numbers.h"
#include "commands/option_values.h"
#include "core/problem.h"
#include "table/condition.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* Both in the order of gpc_boundary. */
static const char *const wall_words[] = {"none", "absorb", "reflect", "periodic", NULL};
static const char *const edge_words[] = {"zero", "clamp", "reflect", "periodic", NULL};
#define METHOD_WORD(id, name) #name,
static const char *const method_words[] = {"auto", GPC_METHODS(METHOD_WORD) NULL};
static const char *const device_words[] = {"auto", "cpu", "gpu", "all", NULL};
static const char *const match_words[] = {"same", "different", NULL};
static const char *const yes_no_words[] = {"yes", "no", NULL};
static const char *const io_words[] = {"auto", "map", "read", NULL}; /* in the order of gpc_io_mode */
static const char *const mark_words[] = {"auto", "none", NULL};      /* in the order of gpc_mark_use */

/* The headings of --help. */
static const char distances_group[] = "Units and space", filters_group[] = "Which rows may be paired",
                  outputs_group[] = "Outputs", reading_group[] = "Types and text",
                  one_input_group[] = "For one input only",
                  resources_group[] = "Speed and memory, which never change a result", run_group[] = "The run";

typedef enum kind {
    SWITCH,
    COUNT,
    SIZE,
    SECONDS,
    DISTANCE,
    REACH, /* a distance that may have a unit */
    PERIODS,
    SLICE,
    METRIC,
    METHOD,
    WORD,
    YES_NO,
    FORMAT,
    DEVICE,
    DELIMITER,
    MARK,
    SKIPPED_LINES,
    TEXT,
    INPUT_TEXT, /* a text that users may expect to add up when it is repeated */
    TEXTS,
    CONDITIONS
} kind;

typedef struct option {
    gpc_option_info info;
    unsigned commands;
    kind kind;
    size_t offset;
    uint64_t least, most;
    unsigned traits; /* Of gpc_option_trait. */
} option;

#define AT(field) offsetof(gpc_settings, field)
#define TEXT_AT(input, field) (AT(input) + offsetof(gpc_input_settings, text) + offsetof(gpc_text_options, field))
#define ANY UINT64_MAX
#define MAX_STEPS ((uint64_t)1 << 53)
enum {
    FINDS = GPC_KNN | GPC_RADIUS,
    SEARCHES = FINDS | GPC_RECALL,
    COMPUTES = SEARCHES | GPC_GEN,
    READS = SEARCHES | GPC_CONVERT | GPC_INFO | GPC_FILTER,
    RUNS = COMPUTES | GPC_CONVERT | GPC_FILTER,
    ALL = RUNS | GPC_INFO | GPC_DEVICES | GPC_FORMATS | GPC_RUN | GPC_SELFTEST
};

enum {
    RESOURCE = GPC_OPTION_IS_RESOURCE,
    REPEATS = GPC_OPTION_REPEATS,
    LIST = GPC_OPTION_IS_LIST,
    REPORTS = GPC_OPTION_REPORTS
};

// clang-format off
/* The options that say how a text is written, for one input only. */
#define TEXT_OPTIONS_FOR(input, prefix, operand, commands) \
    {{prefix "-delimiter", 0, "C", "--delimiter for " operand " only", .group = one_input_group}, commands, DELIMITER, TEXT_AT(input, delimiter)}, \
    {{prefix "-quote", 0, "auto|none", "--quote for " operand " only", mark_words, .group = one_input_group}, commands, MARK, TEXT_AT(input, quote)}, \
    {{prefix "-comment", 0, "auto|none", "--comment for " operand " only", mark_words, .group = one_input_group}, commands, MARK, TEXT_AT(input, comment)}, \
    {{prefix "-skip-lines", 0, "N", "--skip-lines for " operand " only", .group = one_input_group}, commands, SKIPPED_LINES, TEXT_AT(input, first_line), 0, MAX_STEPS}, \
    {{prefix "-missing", 0, "VALUE", "--missing for " operand " only", .group = one_input_group}, commands, INPUT_TEXT, TEXT_AT(input, missing)}

/* The options that say which rows of one side take part. */
#define FILTER_OPTIONS_FOR(side, prefix, operand, tags_help) \
    {{prefix "-where", 0, "COND", "--where for " operand " only", .group = filters_group}, SEARCHES, CONDITIONS, AT(filters[side].where), .traits = REPEATS}, \
    {{prefix "-group", 0, "C", "--group for " operand " only", .group = filters_group}, SEARCHES, INPUT_TEXT, AT(filters[side].group)}, \
    {{prefix "-group-file", 0, "FILE", "--group-file for " operand " only", .group = filters_group}, SEARCHES, INPUT_TEXT, AT(filters[side].group_file)}, \
    {{prefix "-tags", 0, "FILE", tags_help, .group = filters_group}, SEARCHES, INPUT_TEXT, AT(filters[side].tags)}

static const option options[] = {
    {{"k", 'k', "N", "neighbours for each row (default 1)"}, GPC_KNN, COUNT, AT(k), 1, GPC_MAX_K},
    {{"k", 'k', "N", "neighbours to score for each row (default: all that FOUND has)"}, GPC_RECALL, COUNT, AT(k), 1, GPC_MAX_K},
    {{"radius", 'r', "R", "the largest distance of a pair, as it is printed; for haversine also 500m"}, GPC_RADIUS, REACH, AT(reach)},
    {{"count", 0, NULL, "give each row's number of pairs, not the pairs"}, GPC_RADIUS, SWITCH, AT(count)},
    {{"once", 0, NULL, "with --self: give each pair once, with obs < ref"}, GPC_RADIUS, SWITCH, AT(once)},
    {{"components", 0, NULL, "with --self: give each row the lowest row that a chain of pairs reaches"}, GPC_RADIUS, SWITCH, AT(components)},
    {{"truth", 0, "FILE", "score against these saved neighbours, without searching"}, GPC_RECALL, TEXT, AT(truth)},
    {{"max-distance", 0, "R", "leave out neighbours whose distance, as it is printed, is larger"}, GPC_KNN, REACH, AT(reach)},
    {{"metric", 0, "M", GPC_METRICS_HELP, gpc_metric_names}, SEARCHES, METRIC, AT(metric)},
    {{"unit", 0, "U", "of haversine's distances: km (default), m, mi, nmi, deg, arcsec or rad", gpc_unit_names, .group = distances_group}, FINDS, WORD, AT(unit)},
    {{"self", 0, NULL, "search one file for each row's nearest other rows"}, SEARCHES, SWITCH, AT(self)},
    {{"box", 0, "L", "periodic space: one side, or L,L,L with 0 for an open column", .group = distances_group}, SEARCHES, PERIODS, AT(periods), .traits = LIST},
    {{"where", 0, "COND", "only rows that meet a condition, such as 'stars >= 4'; may repeat", .group = filters_group}, SEARCHES, CONDITIONS, AT(both_filters.where), .traits = REPEATS},
    {{"group", 0, "C", "the column that holds each row's group", .group = filters_group}, SEARCHES, INPUT_TEXT, AT(both_filters.group)},
    {{"group-file", 0, "FILE", "a file of one column that holds each row's group", .group = filters_group}, SEARCHES, INPUT_TEXT, AT(both_filters.group_file)},
    {{"match", 0, "same|different", "the group of a neighbour (default: the same)", match_words, .group = filters_group}, SEARCHES, WORD, AT(match)},
    FILTER_OPTIONS_FOR(GPC_OBS, "obs", "OBS", "a .spmat of the tags that each OBS row asks for"),
    FILTER_OPTIONS_FOR(GPC_REF, "ref", "REF", "a .spmat of the tags that each REF row has"),
    {{"rows", 0, "N", "rows to make, such as 1000, 1e6 or 2^24"}, GPC_GEN, COUNT, AT(rows), 0, ANY},
    {{"seed", 0, "N", "the same seed gives the same bytes (default 0)"}, GPC_GEN, COUNT, AT(seed), 0, ANY},
    {{"steps", 0, "S", "for brownian: the steps of each particle"}, GPC_GEN, COUNT, AT(steps), 1, MAX_STEPS},
    {{"every", 0, "N", "keep each Nth step (default 1)"}, GPC_GEN, COUNT, AT(every), 1, MAX_STEPS},
    {{"sigma", 0, "X", "the standard deviation of a step in each column (default 1)"}, GPC_GEN, DISTANCE, AT(sigma)},
    {{"boundary", 0, "B", "the box's walls: none (default), reflect, periodic or absorb", wall_words}, GPC_GEN, WORD, AT(boundary)},
    {{"box", 0, "L", "the side of the box, whose centre is the origin"}, GPC_GEN, DISTANCE, AT(box), .traits = LIST},
    {{"start", 0, "FILE", "a row for each particle to start from (default: the origin)"}, GPC_GEN, TEXT, AT(start)},
    {{"steps", 0, "N", "times to filter (default: once for each set in FILTERS)"}, GPC_FILTER, COUNT, AT(steps), 1, MAX_STEPS},
    {{"boundary", 0, "B", "beyond the edges: zero (default), clamp, reflect or periodic", edge_words}, GPC_FILTER, WORD, AT(boundary)},
    {{"filters-dim", 0, "D", "weights for each pixel, in a headerless FILTERS", .group = one_input_group}, GPC_FILTER, COUNT, AT(filters_dim), 1, GPC_MAX_COLUMNS},
    {{"filters-dtype", 0, "T", "--dtype for FILTERS only", gpc_dtype_names, .group = one_input_group}, GPC_FILTER, WORD, AT(ref.dtype)},
    {{"filters-format", 0, "F", "the format of FILTERS; --format is IMAGE's", gpc_format_names, .group = one_input_group}, GPC_FILTER, FORMAT, AT(ref.format)},
    {{"filters-header", 0, "yes|no", "the same for --header", yes_no_words, .group = one_input_group}, GPC_FILTER, YES_NO, AT(ref.header)},
    TEXT_OPTIONS_FOR(ref, "filters", "FILTERS", GPC_FILTER),
    {{"radians", 0, NULL, "places are in radians, not degrees and kilometres", .group = distances_group}, COMPUTES, SWITCH, AT(radians)},
    {{"output", 'o', "FILE", "may repeat; the extension picks the format (default: CSV on stdout)"}, FINDS | GPC_GEN | GPC_FILTER, TEXTS, AT(outputs), .traits = REPEATS},
    {{"plot", 0, "FILE", "draw the nearest distances, and a map of them, in a .png"}, GPC_KNN, TEXT, AT(plot), .traits = REPORTS},
    {{"output-format", 0, "F", "the format of every output, whatever its name", gpc_format_names, .group = outputs_group}, FINDS | GPC_GEN | GPC_FILTER | GPC_CONVERT, FORMAT, AT(output_format)},
    {{"dim", 0, "D", "columns of a headerless file", .group = reading_group}, READS, COUNT, AT(dim), 1, GPC_MAX_COLUMNS},
    {{"dim", 0, "D", "columns to make (default 3; sphere has 2)"}, GPC_GEN, COUNT, AT(dim), 1, GPC_MAX_COLUMNS},
    {{"dtype", 0, "T", "f32 (default), f64, f16, bf16, u8, i8, i16, u16 or i32", gpc_dtype_names, .group = reading_group}, COMPUTES | GPC_INFO | GPC_FILTER, WORD, AT(both.dtype)},
    {{"dtype", 0, "T", "the type to write, rounding if need be; also that of a headerless IN", gpc_dtype_names}, GPC_CONVERT, WORD, AT(both.dtype)},
    {{"in-dtype", 0, "T", "the type of a headerless IN, where it differs", gpc_dtype_names, .group = reading_group}, GPC_CONVERT, WORD, AT(obs.dtype)},
    {{"format", 0, "F", "an extension, raw or text, whatever the inputs' names", gpc_format_names, .group = reading_group}, READS | GPC_GEN, FORMAT, AT(both.format)},
    {{"header", 0, "yes|no", "whether a text's first line names its columns", yes_no_words, .group = reading_group}, READS | GPC_GEN, YES_NO, AT(both.header)},
    {{"columns", 0, "C", "names, or numbers and ranges from 1: lat,lon or 8,7 or 1-64"}, READS | GPC_GEN, INPUT_TEXT, AT(both.columns), .traits = LIST},
    {{"skip-invalid", 0, NULL, "leave out rows with a missing, non-finite or fill value"}, SEARCHES, SWITCH, AT(skip_invalid)},
    {{"delimiter", 0, "C", "what separates a text's fields: a character, tab or space", .group = reading_group}, READS | GPC_GEN, DELIMITER, AT(both.text.delimiter)},
    {{"quote", 0, "auto|none", "with none, a text's quotes are ordinary characters", mark_words, .group = reading_group}, READS | GPC_GEN, MARK, AT(both.text.quote)},
    {{"comment", 0, "auto|none", "with none, a line that starts with # is a row", mark_words, .group = reading_group}, READS | GPC_GEN, MARK, AT(both.text.comment)},
    {{"skip-lines", 0, "N", "pass over a text's first N lines", .group = reading_group}, READS | GPC_GEN, SKIPPED_LINES, AT(both.text.first_line), 0, MAX_STEPS},
    {{"missing", 0, "VALUE", "a number or word that marks a missing value, such as -999", .group = reading_group}, READS | GPC_GEN, INPUT_TEXT, AT(both.text.missing)},
    {{"obs-dtype", 0, "T", "--dtype for OBS only", gpc_dtype_names, .group = one_input_group}, SEARCHES, WORD, AT(obs.dtype)},
    {{"obs-format", 0, "F", "--format for OBS only", gpc_format_names, .group = one_input_group}, SEARCHES, FORMAT, AT(obs.format)},
    {{"obs-header", 0, "yes|no", "--header for OBS only", yes_no_words, .group = one_input_group}, SEARCHES, YES_NO, AT(obs.header)},
    {{"obs-columns", 0, "C", "--columns for OBS only"}, SEARCHES, INPUT_TEXT, AT(obs.columns), .traits = LIST},
    {{"obs-rows", 0, "A:B", "only these rows of OBS, as in a Python slice", .group = one_input_group}, SEARCHES, SLICE, AT(obs.rows)},
    TEXT_OPTIONS_FOR(obs, "obs", "OBS", SEARCHES),
    {{"ref-dtype", 0, "T", "--dtype for REF only", gpc_dtype_names, .group = one_input_group}, SEARCHES, WORD, AT(ref.dtype)},
    {{"ref-format", 0, "F", "--format for REF only", gpc_format_names, .group = one_input_group}, SEARCHES, FORMAT, AT(ref.format)},
    {{"ref-header", 0, "yes|no", "--header for REF only", yes_no_words, .group = one_input_group}, SEARCHES, YES_NO, AT(ref.header)},
    {{"ref-columns", 0, "C", "--columns for REF only"}, SEARCHES, INPUT_TEXT, AT(ref.columns), .traits = LIST},
    {{"ref-rows", 0, "A:B", "only these rows of REF; they keep their numbers", .group = one_input_group}, SEARCHES, SLICE, AT(ref.rows)},
    TEXT_OPTIONS_FOR(ref, "ref", "REF", SEARCHES),
    {{"found-format", 0, "F", "the format of FOUND, whatever its name; gt is ground truth", gpc_format_names, .group = one_input_group}, GPC_RECALL, FORMAT, AT(found.format)},
    {{"found-header", 0, "yes|no", "whether a text FOUND's first line names its columns", yes_no_words, .group = one_input_group}, GPC_RECALL, YES_NO, AT(found.header)},
    TEXT_OPTIONS_FOR(found, "found", "FOUND", GPC_RECALL),
    {{"obs-label", 0, "C", "carry this text column of OBS into the CSV", .group = outputs_group}, FINDS, INPUT_TEXT, AT(labels[0])},
    {{"ref-label", 0, "C", "carry this text column of REF into the CSV", .group = outputs_group}, FINDS, INPUT_TEXT, AT(labels[1])},
    {{"obs-keep", 0, "C", "put these columns of OBS, or all, beside each result"}, FINDS, INPUT_TEXT, AT(keep[0]), .traits = LIST},
    {{"ref-keep", 0, "C", "put these columns of REF, or all, beside each result"}, FINDS, INPUT_TEXT, AT(keep[1]), .traits = LIST},
    {{"keep-unmatched", 0, NULL, "give an OBS row with no neighbour a line too", .group = outputs_group}, FINDS, SWITCH, AT(keep_unmatched)},
    {{"device", 0, "D", "auto (default: whichever finishes first), cpu, gpu, gpu:N, all, or a list", device_words}, COMPUTES | GPC_RUN | GPC_FILTER, DEVICE, AT(devices), .traits = RESOURCE | LIST},
    {{"device", 0, "D", "all (default), cpu, gpu, gpu:N, or a list", device_words}, GPC_SELFTEST, DEVICE, AT(devices), .traits = RESOURCE | LIST},
    {{"method", 0, "M", "auto (default), scan, tree or screen; all give the same bytes", method_words, .group = resources_group}, SEARCHES, METHOD, AT(method), .traits = RESOURCE},
    {{"portable-kernels", 0, NULL, "run the kernels that every GPU has, not Hopper's own", .group = resources_group}, SEARCHES, SWITCH, AT(portable_kernels), .traits = RESOURCE},
    {{"memory", 0, "SIZE", "cap on host memory, such as 512M (default: from what is free)", .group = resources_group}, RUNS | GPC_INFO | GPC_RUN, SIZE, AT(memory), .traits = RESOURCE},
    {{"device-memory", 0, "SIZE", "cap on GPU memory, such as 6G (default: from what is free)", .group = resources_group}, COMPUTES | GPC_RUN | GPC_FILTER, SIZE, AT(device_memory), .traits = RESOURCE},
    {{"obs-tile", 0, "ROWS", "OBS rows on the device at a time", .group = resources_group}, SEARCHES, COUNT, AT(obs_tile), 1, ANY, .traits = RESOURCE},
    {{"ref-tile", 0, "ROWS", "REF rows on the device at a time", .group = resources_group}, SEARCHES, COUNT, AT(ref_tile), 1, ANY, .traits = RESOURCE},
    {{"streams", 0, "N", "tiles in flight at once", .group = resources_group}, RUNS, COUNT, AT(streams), 1, ANY, .traits = RESOURCE},
    {{"threads", 0, "N", "threads that read, write and, on the CPU, compute (default: all cores)", .group = resources_group}, RUNS | GPC_INFO | GPC_RUN, COUNT, AT(threads), 1, ANY, .traits = RESOURCE},
    {{"io", 0, "auto|map|read", "map the inputs into memory, or read them (default: map local files)", io_words, .group = resources_group}, READS | GPC_GEN | GPC_RUN, WORD, AT(io), .traits = RESOURCE},
    {{"scratch", 0, "DIR", "where temporary files go (default: $TMPDIR)", .group = resources_group}, RUNS | GPC_INFO | GPC_RUN, TEXT, AT(scratch), .traits = RESOURCE},
    {{"resume", 0, NULL, "go on from the last checkpoint, or start if there is none", .group = run_group}, FINDS, SWITCH, AT(resume), .traits = RESOURCE},
    {{"resume", 0, NULL, "skip the jobs that are done and unchanged, and go on with the others", .group = run_group}, GPC_RUN, SWITCH, AT(resume), .traits = RESOURCE},
    {{"concurrency", 0, "N", "jobs at a time (default: one for each core, from 2 to 8)", .group = resources_group}, GPC_RUN, COUNT, AT(concurrency), 1, GPC_MAX_CONCURRENCY, .traits = RESOURCE},
    {{"checkpoint", 0, "SECONDS", "time between checkpoints, kept beside the first output (default 60)", .group = run_group}, FINDS, SECONDS, AT(checkpoint_seconds), .traits = RESOURCE},
    {{"dry-run", 0, NULL, "print the plan, and stop", .group = run_group}, RUNS | GPC_RUN, SWITCH, AT(dry_run), .traits = RESOURCE},
    {{"stats", 0, "FILE", "write the run's figures as JSON", .group = run_group}, RUNS | GPC_RUN, TEXT, AT(stats), .traits = REPORTS},
    {{"quiet", 'q', NULL, "print only errors on stderr", .group = run_group}, ALL, SWITCH, AT(quiet), .traits = RESOURCE},
    {{"verbose", 'v', NULL, "also print the plan", .group = run_group}, ALL, SWITCH, AT(verbose), .traits = RESOURCE},
};
// clang-format on

const gpc_option_info *gpc_option_of(gpc_command_id command, size_t index) {
    for (size_t i = 0; i < GPC_COUNT(options); i++)
        if (options[i].commands & command && index-- == 0) return &options[i].info;
    return NULL;
}

bool gpc_option_has(const char *name, gpc_option_trait trait) {
    for (const option *o = options; o < options + GPC_COUNT(options); o++)
        if (o->traits & trait && strcmp(name, o->info.name) == 0) return true;
    return false;
}

bool gpc_option_shapes_index(const char *name) {
    static const char *const others[] = {"metric", "radians", "box",    "where",
                                         "match",  "device",  "method", "portable-kernels"};
    bool shapes = strncmp(name, "ref-", strlen("ref-")) == 0 && strcmp(name, "ref-keep") != 0;
    for (size_t i = 0; i < GPC_COUNT(others); i++) shapes |= strcmp(name, others[i]) == 0;
    return shapes;
}

void gpc_settings_free(gpc_settings *settings) {
    for (size_t i = 0; i < GPC_COUNT(options); i++) {
        void *field = (char *)settings + options[i].offset;
        if (options[i].kind == TEXT || options[i].kind == INPUT_TEXT) {
            free(*(char **)field);
            *(char **)field = NULL; /* two options may share a field */
        }
        if (options[i].kind == TEXTS || options[i].kind == CONDITIONS) gpc_texts_free(field);
    }
}

static gpc_status set_count(const option *o, const char *flag, const char *text, uint64_t *field, gpc_error *err) {
    uint64_t count;
    if (gpc_parse_count(text, &count) && count >= o->least && count <= o->most) {
        *field = count;
        return GPC_OK;
    }
    gpc_refuse_value(flag, text, "a whole number", err);
    gpc_error_append(err, " from %" PRIu64, o->least);
    if (o->most != ANY) gpc_error_append(err, " to %" PRIu64, o->most);
    gpc_error_append(err, ", written like 1000, 1e6 or 2^24");
    return GPC_EINPUT;
}

static gpc_status set_text(const char *text, char **field, gpc_error *err) {
    char *copy = strdup(text);
    if (!copy) return GPC_NO_MEMORY(err);
    free(*field);
    *field = copy;
    return GPC_OK;
}

gpc_status gpc_settings_copy(gpc_settings *to, const gpc_settings *from, gpc_error *err) {
    gpc_status status = GPC_OK;
    *to = *from;
    for (const option *o = options; o < options + GPC_COUNT(options); o++) {
        void *field = (char *)to + o->offset;
        const void *original = (const char *)from + o->offset;
        /* Two options may share a field, which is copied for the first. */
        if ((o->kind == TEXT || o->kind == INPUT_TEXT) && *(char **)field &&
            *(char **)field == *(char *const *)original) {
            *(char **)field = NULL;
            if (status == GPC_OK) status = set_text(*(char *const *)original, field, err);
        }
        if (o->kind != TEXTS && o->kind != CONDITIONS) continue;
        const gpc_texts *texts = original;
        *(gpc_texts *)field = (gpc_texts){0};
        for (size_t i = 0; i < texts->count && status == GPC_OK; i++)
            status = gpc_texts_add(field, texts->items[i], err);
    }
    return status;
}

/* A character of a number, or a quote, could not be told from the fields. */
static gpc_status set_delimiter(const char *flag, const char *text, char *field, gpc_error *err) {
    if (strcasecmp(text, "tab") == 0 || strcmp(text, "\\t") == 0) text = "\t";
    if (strcasecmp(text, "space") == 0) text = " ";
    if (text[1] || (unsigned char)*text > '~' || isalnum((unsigned char)*text) || strchr(".+-\"\r\n", *text))
        return gpc_refuse_value(flag, text, "tab, space, or one character that is no quote and no part of a number",
                                err);
    *field = *text;
    return GPC_OK;
}

static void note_replaced(gpc_settings *settings, const char *flag, const char *old, const char *value) {
    if (!old || strcmp(old, value) == 0) return;
    snprintf(settings->replaced, sizeof settings->replaced, "%.32s is given more than once, so '%s' replaces '%s'",
             flag, gpc_excerpt_of(value).text, gpc_excerpt_of(old).text);
}

static gpc_status set_field(const option *o, const char *flag, const char *text, void *field, gpc_error *err) {
    int yes, word;
    switch (o->kind) {
    case SWITCH:
        GPC_TRY(gpc_parse_yes_no(flag, text, &yes, err));
        *(bool *)field = yes;
        return GPC_OK;
    case COUNT: return set_count(o, flag, text, field, err);
    case SIZE:
        return gpc_parse_size(text, field) ? GPC_OK : gpc_refuse_value(flag, text, "a size, such as 512M or 6G", err);
    case SECONDS:
        return gpc_parse_amount(text, field)
                   ? GPC_OK
                   : gpc_refuse_value(flag, text, "a number of seconds, such as 60 or 0.5", err);
    case DISTANCE:
        return gpc_parse_amount(text, field)
                   ? GPC_OK
                   : gpc_refuse_value(flag, text, "a distance from 0, written like 2.5 and without a unit", err);
    case REACH:
        return gpc_parse_reach(text, field)
                   ? GPC_OK
                   : gpc_refuse_value(flag, text,
                                      "a distance from 0, written like 2.5, or for haversine also like 500m", err);
    case SLICE:
        return gpc_parse_slice(text, field)
                   ? GPC_OK
                   : gpc_refuse_value(flag, text, "a range of rows, such as 100:200, :1e6 or -10:", err);
    case PERIODS:
        return gpc_parse_periods(text, field)
                   ? GPC_OK
                   : gpc_refuse_value(flag, text, "a length from 0 to 1e100, or a list of up to 32 such as 20,20,0",
                                      err);
    case METRIC: return gpc_parse_metric(flag, text, field, err);
    case METHOD:
        GPC_TRY(gpc_parse_word(flag, text, method_words, &word, err));
        *(int *)field = word ? word - 1 : GPC_UNSET;
        return GPC_OK;
    case WORD: return gpc_parse_word(flag, text, o->info.words, field, err);
    case YES_NO: return gpc_parse_yes_no(flag, text, field, err);
    case FORMAT:
        if (!gpc_format_named(text))
            return gpc_refuse_value(flag, text, "raw, text, or an extension such as npy or fvecs", err);
        *(const gpc_format **)field = gpc_format_named(text);
        return GPC_OK;
    case DEVICE:
        return gpc_parse_devices(text, field)
                   ? GPC_OK
                   : gpc_refuse_value(flag, text, "auto, cpu, gpu, gpu:N, all, or a list such as gpu:0,gpu:1,cpu", err);
    case DELIMITER: return set_delimiter(flag, text, field, err);
    case MARK:
        GPC_TRY(gpc_parse_word(flag, text, mark_words, &word, err));
        *(gpc_mark_use *)field = (gpc_mark_use)(GPC_MARK_AUTO + word);
        return GPC_OK;
    case SKIPPED_LINES:
        GPC_TRY(set_count(o, flag, text, field, err));
        ++*(uint64_t *)field; /* it holds the first line that is read */
        return GPC_OK;
    case INPUT_TEXT:
    case TEXT: return set_text(text, field, err);
    case CONDITIONS:
        GPC_TRY(gpc_condition_parse(&(gpc_condition){0}, flag, text, err));
        return gpc_texts_add(field, text, err);
    default: return gpc_texts_add(field, text, err);
    }
}

gpc_status gpc_settings_set(gpc_settings *settings, gpc_command_id command, const char *name, const char *value,
                            gpc_error *err) {
    char flag[64];
    snprintf(flag, sizeof flag, "%s%.50s", strlen(name) == 1 ? "-" : "--", gpc_excerpt_of(name).text);
    for (const option *o = options; o < options + GPC_COUNT(options); o++) {
        if (!(o->commands & command) || strcmp(name, o->info.name) != 0) continue;
        if (!value && o->kind == SWITCH) value = "true";
        if (!value || !*value) return GPC_FAIL(err, GPC_EINPUT, "%s needs a value: %s", flag, o->info.help);
        void *field = (char *)settings + o->offset;
        if (o->kind == INPUT_TEXT) note_replaced(settings, flag, *(char **)field, value);
        GPC_TRY(set_field(o, flag, value, field, err));
        settings->has_device |= o->offset == AT(devices);
        settings->has_rows |= o->offset == AT(rows);
        return GPC_OK;
    }
    gpc_guess guess = {name};
    for (size_t i = 0; gpc_option_of(command, i); i++) gpc_guess_consider(&guess, gpc_option_of(command, i)->name);
    if (!guess.best) return GPC_FAIL(err, GPC_EINPUT, "%s is no option of this command; --help lists them", flag);
    return GPC_FAIL(err, GPC_EINPUT, "%s is no option of this command; did you mean %s%s?", flag,
                    guess.best[1] ? "--" : "-", guess.best);
}
