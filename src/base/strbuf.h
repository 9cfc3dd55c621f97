/* A string that grows as text is added. */
#pragma once

#include "base/error.h"

/* It starts as zeros. If memory runs out, it keeps what it has and sets `failed`, so that the many steps that add to it
 * need no check of their own. */
typedef struct gpc_strbuf {
    char *memory;
    size_t length, capacity;
    bool failed;
} gpc_strbuf;

/* Frees it, and leaves it empty and usable. */
void gpc_strbuf_free(gpc_strbuf *buffer);

/* Declares an empty one that is freed when its block ends. */
#define GPC_LOCAL_STRBUF(name) __attribute__((cleanup(gpc_strbuf_free))) gpc_strbuf name = {0}

/* Its text, which is never NULL, and is valid until it changes. */
static inline const char *gpc_strbuf_text(const gpc_strbuf *buffer) { return buffer->memory ? buffer->memory : ""; }

/* Adds text, as printf makes it. */
void gpc_strbuf_add(gpc_strbuf *buffer, const char *format, ...) GPC_PRINTF(2);

/* Adds a space and a word, quoted so that a shell takes it as it is. */
void gpc_strbuf_add_word(gpc_strbuf *buffer, const char *word);

/* Adds a line of JSON with a key of ours. Unlike %f, it ignores the locale. */
void gpc_strbuf_add_decimal(gpc_strbuf *buffer, const char *key, double value);

/* Gives GPC_ENOMEM if some text could not be added. */
gpc_status gpc_strbuf_check(const gpc_strbuf *buffer, gpc_error *err);

/* Adds a text as it is, and then checks. */
gpc_status gpc_strbuf_append(gpc_strbuf *buffer, const char *text, gpc_error *err);
