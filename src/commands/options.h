/* The one table of options. It drives the flags, the job keys, --help and gpc_job_set. */
#pragma once

#include "base/error.h"
#include "base/spelling.h"
#include "core/periods.h"
#include "formats/format.h"
#include "formats/text/options.h"
#include "runtime/context.h"

/* Bits, so that an option can name the commands that take it. */
typedef enum gpc_command_id {
    GPC_KNN = 1,
    GPC_GEN = 2,
    GPC_DEVICES = 4,
    GPC_CONVERT = 8,
    GPC_RADIUS = 16,
    GPC_RECALL = 32,
    GPC_INFO = 64,
    GPC_RUN = 128,
    GPC_FILTER = 256,
    GPC_FORMATS = 512,
    GPC_SELFTEST = 1024
} gpc_command_id;

typedef struct gpc_texts {
    char **items;
    size_t count;
} gpc_texts;

typedef struct gpc_input_settings {
    int dtype, header;
    const gpc_format *format;
    char *columns;
    gpc_text_options text;
    gpc_slice rows;
} gpc_input_settings;

/* Which rows of one side, or of both, take part in a search. */
typedef struct gpc_filter_settings {
    gpc_texts where;
    char *group, *group_file, *tags;
} gpc_filter_settings;

/* A limit on the distance, as it was given. */
typedef struct gpc_reach {
    double distance; /* Negative when not set. */
    gpc_unit unit;
} gpc_reach;

enum { GPC_MAX_CONCURRENCY = 256 };

/* What is not set is 0 or NULL; for a choice of words, GPC_UNSET. */
typedef struct gpc_settings {
    uint64_t k, dim, rows, seed, steps, every, filters_dim;
    bool has_rows, has_device;
    int metric, method, boundary, unit, io, match;
    gpc_device_list devices;
    bool self, count, once, components, skip_invalid, keep_unmatched, radians, portable_kernels, dry_run, resume, quiet,
        verbose;
    gpc_input_settings both, obs, ref, found;
    uint64_t memory, device_memory, obs_tile, ref_tile, streams, threads, concurrency;
    double checkpoint_seconds, sigma, box; /* negative when not set */
    gpc_reach reach;
    gpc_periods periods; /* As they were given, with 0 for an open column. */
    gpc_filter_settings both_filters, filters[2];
    char *scratch, *stats, *plot, *start, *truth, *labels[2], *keep[2];
    const gpc_format *output_format;
    gpc_texts outputs;
    char replaced[256]; /* a note on the last value that a repeated option replaced, or empty */
} gpc_settings;

/* The settings of a job that has no options. */
gpc_settings gpc_default_settings(void);

/* The metric that they ask for. */
gpc_metric_params gpc_settings_metric(const gpc_settings *settings);

/* Their limit on the distance, in the unit of the results; negative if there is none. */
double gpc_settings_reach(const gpc_settings *settings);

/* Frees the texts that they hold. */
void gpc_settings_free(gpc_settings *settings);

/* Makes a copy with texts of its own. It must be freed, also after a failure. */
gpc_status gpc_settings_copy(gpc_settings *to, const gpc_settings *from, gpc_error *err);

/* Parses one option of a command. */
gpc_status gpc_settings_set(gpc_settings *settings, gpc_command_id command, const char *name, const char *value,
                            gpc_error *err);

/* A command's options, counted from 0; NULL past the last. */
const gpc_option_info *gpc_option_of(gpc_command_id command, size_t index);

/* Whether an option changes only how a result is reached, and never the result. */
bool gpc_option_is_resource(const char *name);

/* Whether an option decides how REF is read or prepared. */
bool gpc_option_shapes_index(const char *name);

/* Each of `own` that is set, and else `otherwise`. */
gpc_input_settings gpc_input_overlay(gpc_input_settings own, gpc_input_settings otherwise);

/* Adds a copy of the text. */
gpc_status gpc_texts_add(gpc_texts *texts, const char *text, gpc_error *err);

/* Frees all of them. */
void gpc_texts_free(gpc_texts *texts);

/* Finds `text` among `words`, in any letter case, or lists them. `what` starts the message. */
gpc_status gpc_parse_word(const char *what, const char *text, const char *const *words, int *index, gpc_error *err);
