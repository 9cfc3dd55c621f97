/* The one table of options. It drives the flags, the job keys, --help and gpc_job_set. */
#pragma once

#include "base/spelling.h"
#include "commands/settings.h"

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

/* Frees the texts that they hold. */
void gpc_settings_free(gpc_settings *settings);

/* Makes a copy with texts of its own. It must be freed, also after a failure. */
gpc_status gpc_settings_copy(gpc_settings *to, const gpc_settings *from, gpc_error *err);

/* Parses one option of a command. */
gpc_status gpc_settings_set(gpc_settings *settings, gpc_command_id command, const char *name, const char *value,
                            gpc_error *err);

/* A command's options, counted from 0; NULL past the last. */
const gpc_option_info *gpc_option_of(gpc_command_id command, size_t index);

/* What job files need to know of an option. */
typedef enum gpc_option_trait {
    GPC_OPTION_IS_RESOURCE = 1, /* It changes only how a result is reached, and never the result. */
    GPC_OPTION_REPEATS = 2,     /* Each time that it is given adds a value. */
    GPC_OPTION_IS_LIST = 4,     /* Its value is a list with commas. */
    GPC_OPTION_REPORTS = 8      /* It names a file that is written, but holds no rows. */
} gpc_option_trait;

/* Whether the option of this name has a trait. */
bool gpc_option_has(const char *name, gpc_option_trait trait);

/* Whether an option decides how REF is read or prepared. */
bool gpc_option_shapes_index(const char *name);
