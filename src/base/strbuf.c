#include "base/strbuf.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void gpc_page_add(gpc_page *page, const char *format, ...) {
    size_t used = strlen(page->text);
    va_list args;
    va_start(args, format);
    vsnprintf(page->text + used, sizeof page->text - used, format, args);
    va_end(args);
}

void gpc_page_add_word(gpc_page *page, const char *word) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./,:@%";
    if (*word && !word[strspn(word, plain)]) {
        gpc_page_add(page, " %s", word);
        return;
    }
    gpc_page_add(page, " '");
    for (const char *quote; (quote = strchr(word, '\'')); word = quote + 1)
        gpc_page_add(page, "%.*s'\\''", (int)(quote - word), word);
    gpc_page_add(page, "%s'", word);
}

void gpc_page_add_decimal(gpc_page *page, const char *key, double value) {
    uint64_t micro = (uint64_t)ceil(value * 1e6);
    gpc_page_add(page, "  \"%s\": %" PRIu64 ".%06" PRIu64 ",\n", key, micro / 1000000, micro % 1000000);
}

gpc_status gpc_book_add(char **book, const char *text, gpc_error *err) {
    size_t used = *book ? strlen(*book) : 0;
    char *grown = realloc(*book, used + strlen(text) + 1);
    if (!grown) return GPC_NO_MEMORY(err);
    memcpy(grown + used, text, strlen(text) + 1);
    *book = grown;
    return GPC_OK;
}
