/* Each of an input's many files may give the same note. This lets the first of each kind through, and counts
 * the rest. */
#pragma once

#include "base/error.h"

enum { GPC_MAX_NOTE_KINDS = 32 };

typedef struct gpc_repeated_notes {
    const gpc_callbacks *user;
    gpc_callbacks callbacks;
    const char *file; /* The one that is being opened. Notes that differ only in its name and in numbers are alike. */
    uint64_t kinds[GPC_MAX_NOTE_KINDS];
    size_t kind_count, repeats;
} gpc_repeated_notes;

/* Gives the callbacks to use in place of the user's. */
const gpc_callbacks *gpc_repeated_notes_begin(gpc_repeated_notes *notes, const gpc_callbacks *user);

/* Tells the user how many notes were held back. */
void gpc_repeated_notes_end(const gpc_repeated_notes *notes, const char *input);
