/* Finds the word that a mistyped one was meant to be. */
#pragma once

#include "base/portable.h"

/* It starts as zeros but for `typed`. */
typedef struct gpc_guess {
    const char *typed;
    const char *best; /* or NULL, if no word was near */
    size_t edits;
} gpc_guess;

/* Makes `word` the best guess if it is near enough, and nearer than the others so far. */
void gpc_guess_consider(gpc_guess *guess, const char *word);
