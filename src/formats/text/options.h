/* What the user says about how a text is written. Each overrules a guess, and is 0 or NULL where it is not set. */
#pragma once

#include "base/portable.h"

/* Whether quotes, or comments, have their usual meaning. */
typedef enum gpc_mark_use { GPC_MARK_UNSET, GPC_MARK_AUTO, GPC_MARK_NONE } gpc_mark_use;

typedef struct gpc_text_options {
    char delimiter;
    gpc_mark_use quote, comment;
    uint64_t first_line; /* from 1, so one more than --skip-lines */
    char *missing;
} gpc_text_options;

/* Combines two sets of options: each is taken from `own` if it is set there, and else from `otherwise`. */
gpc_text_options gpc_text_options_overlay(gpc_text_options own, gpc_text_options otherwise);
/* The value of --missing, or NaN if that is not set or is a word. */
double gpc_missing_number(const gpc_text_options *options);
