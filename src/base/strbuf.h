/* Text for people. */
#pragma once

#include "base/error.h"

enum { GPC_TEXT_BYTES = 8192 };

/* It is cut when it is full. */
typedef struct gpc_page {
    char text[GPC_TEXT_BYTES];
} gpc_page;

void gpc_page_add(gpc_page *page, const char *format, ...) GPC_PRINTF(2);
/* Adds a space and a word, quoted so that a shell takes it as it is. */
void gpc_page_add_word(gpc_page *page, const char *word);
/* A line of JSON for a key of ours. Unlike %f, it ignores the locale. */
void gpc_page_add_decimal(gpc_page *page, const char *key, double value);

/* A book has any length. It starts as NULL, and its owner frees it. */
gpc_status gpc_book_add(char **book, const char *text, gpc_error *err);
