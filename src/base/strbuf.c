#include "base/strbuf.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void gpc_strbuf_free(gpc_strbuf *buffer) {
    free(buffer->memory);
    *buffer = (gpc_strbuf){0};
}

static bool reserve(gpc_strbuf *buffer, size_t more) {
    enum { MIN_CAPACITY = 512 };
    if (buffer->length + more < buffer->capacity) return true;
    size_t capacity = gpc_max(2 * (buffer->length + more), MIN_CAPACITY);
    char *grown = realloc(buffer->memory, capacity);
    if (!grown) return false;
    buffer->memory = grown;
    buffer->capacity = capacity;
    return true;
}

/* Most texts fit the room that is left, and are formatted only once. */
void gpc_strbuf_add(gpc_strbuf *buffer, const char *format, ...) {
    for (size_t length = 0; reserve(buffer, length);) {
        va_list args;
        va_start(args, format);
        length = (size_t)vsnprintf(buffer->memory + buffer->length, buffer->capacity - buffer->length, format, args);
        va_end(args);
        if (buffer->length + length < buffer->capacity) {
            buffer->length += length;
            return;
        }
        buffer->memory[buffer->length] = 0;
    }
    buffer->failed = true;
}

void gpc_strbuf_add_word(gpc_strbuf *out, const char *word) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./,:@%";
    if (*word && !word[strspn(word, plain)]) {
        gpc_strbuf_add(out, " %s", word);
        return;
    }
    gpc_strbuf_add(out, " '");
    for (const char *quote; (quote = strchr(word, '\'')); word = quote + 1)
        gpc_strbuf_add(out, "%.*s'\\''", (int)(quote - word), word);
    gpc_strbuf_add(out, "%s'", word);
}

void gpc_strbuf_add_decimal(gpc_strbuf *out, const char *key, double value) {
    uint64_t micro = (uint64_t)ceil(value * 1e6);
    gpc_strbuf_add(out, "  \"%s\": %" PRIu64 ".%06" PRIu64 ",\n", key, micro / 1000000, micro % 1000000);
}

gpc_status gpc_strbuf_check(const gpc_strbuf *buffer, gpc_error *err) {
    return buffer->failed ? GPC_NO_MEMORY(err) : GPC_OK;
}

gpc_status gpc_strbuf_append(gpc_strbuf *buffer, const char *text, gpc_error *err) {
    gpc_strbuf_add(buffer, "%s", text);
    return gpc_strbuf_check(buffer, err);
}
