/* The values of a job's options. commands/options.h sets, copies and frees them, by its table. */
#pragma once

#include "base/error.h"
#include "core/periods.h"
#include "formats/format.h"
#include "formats/text/options.h"
#include "runtime/context.h"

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

/* Each of `own` that is set, and else `otherwise`. */
gpc_input_settings gpc_input_overlay(gpc_input_settings own, gpc_input_settings otherwise);

/* Adds a copy of the text. */
gpc_status gpc_texts_add(gpc_texts *texts, const char *text, gpc_error *err);

/* Frees all of them. */
void gpc_texts_free(gpc_texts *texts);
