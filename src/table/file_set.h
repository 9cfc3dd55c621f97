/* The files that one name stands for: those in a folder, those that match a pattern, or those that @LIST names. */
#pragma once

#include "formats/format.h"

typedef struct gpc_file_set {
    char **paths;
    size_t count, capacity;
    uint64_t *first_rows; /* Once they are opened: each file's first row, and then the number of all rows. */
} gpc_file_set;

/* Whether a name stands for a set. A file of that very name comes first. */
bool gpc_names_file_set(const char *name);

/* Whether a folder or a pattern would take in this file, which need not exist yet. Both have their links resolved.
 * A folder may take one that `holds_rows`, whatever its extension. */
bool gpc_file_set_would_hold(const char *name, const char *path, bool holds_rows);

/* Lists at least one file, in the order in which their rows count. `format` is the one that the user gave, or NULL. The
 * set starts as zeros, and must be freed, also after a failure. */
gpc_status gpc_file_set_list(gpc_file_set *set, const char *name, const gpc_format *format,
                             const gpc_callbacks *callbacks, gpc_error *err);

/* Lists, in no order, all files that gpc_file_set_list could take under any format. There may be none. */
gpc_status gpc_file_set_list_all(gpc_file_set *set, const char *name, gpc_error *err);

/* Adds a copy of a path. */
gpc_status gpc_file_set_add(gpc_file_set *set, const char *path, gpc_error *err);

/* The file that holds a row. */
size_t gpc_file_set_find(const gpc_file_set *set, uint64_t row);

/* Frees a set, and leaves it empty. */
void gpc_file_set_free(gpc_file_set *set);
