#include "formats/text/blocks.h"

#include "base/numbers.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MIN_BLOCK = 64 << 10, BLOCK_FOR_THREAD = 512 << 10, LONGEST_RECORD = 64 << 20 };
enum { MIN_PART_BYTES = 16 << 10, READ_GRAIN = 256 << 10 };

gpc_status gpc_text_error_at(const gpc_source *file, uint64_t line, gpc_error *err) {
    gpc_error cause = *err;
    return GPC_FAIL(err, GPC_EINPUT, "%s: line %" PRIu64 ": %s", file->name, line, cause.message);
}

static bool can_grow(const gpc_text_blocks *p) { return 2 * p->capacity <= gpc_min(LONGEST_RECORD, p->memory / 4); }

static gpc_status too_long(const gpc_text_blocks *p, uint64_t line, gpc_error *err) {
    gpc_error_set(err, "the row is longer than %s; close its quote, %s", gpc_bytes_text((double)p->capacity).text,
                  2 * p->capacity > LONGEST_RECORD ? "or use a binary format" : "or give more --memory");
    return gpc_text_error_at(p->file, line, err);
}

static gpc_status grow(gpc_text_blocks *p, gpc_error *err) {
    if (!can_grow(p)) return too_long(p, p->scanner.line, err);
    char *grown = realloc(p->block, 2 * p->capacity + GPC_TEXT_PADDING);
    if (!grown) return GPC_NO_MEMORY(err);
    p->block = grown;
    p->capacity *= 2;
    return GPC_OK;
}

typedef struct reading {
    const gpc_text_blocks *blocks;
    char *to;
} reading;

static gpc_status read_span(void *context, size_t begin, size_t end, gpc_error *err) {
    const reading *r = context;
    return gpc_source_read(r->blocks->file, r->to + begin, end - begin, r->blocks->offset + begin, err);
}

/* Keeps what the scanner has not passed, and reads on. */
static gpc_status refill(gpc_text_blocks *p, gpc_threads threads, gpc_error *err) {
    size_t kept = (size_t)(p->scanner.end - p->scanner.at);
    memmove(p->block, p->scanner.at, kept);
    if (kept == p->capacity) GPC_TRY(grow(p, err));
    size_t bytes = gpc_min(p->capacity - kept, p->file->bytes - p->offset);
    const gpc_decompressor *decompressor = p->file->decompressor;
    if (gpc_source_is_sequential(p->file))
        GPC_TRY(gpc_source_read_some(p->file, p->block + kept, p->capacity - kept, p->offset, &bytes, err));
    else
        GPC_TRY(gpc_parallel_try(threads, bytes, decompressor ? decompressor->frame_bytes : READ_GRAIN, read_span,
                                 &(reading){p, p->block + kept}, err));
    p->offset += bytes;
    memset(p->block + kept + bytes, 0, GPC_TEXT_PADDING);
    p->scanner.at = p->block;
    p->scanner.end = p->block + kept + bytes;
    p->scanner.final = kept + bytes < p->capacity;
    return GPC_OK;
}

/* Passes the lines of --skip-lines. They may hold anything, so quotes mean nothing in them. */
static gpc_status skip_to_line(gpc_text_blocks *p, gpc_threads threads, uint64_t line, gpc_error *err) {
    gpc_syntax syntax = p->scanner.syntax;
    p->scanner.syntax.quote = 0;
    for (gpc_record record; p->scanner.line < line;) {
        gpc_scan_result result = gpc_scan_record(&p->scanner, &record);
        if (result == GPC_RECORD) continue;
        if (result != GPC_NO_WHOLE_RECORD || p->scanner.final) break;
        GPC_TRY(refill(p, threads, err));
    }
    p->scanner.syntax = syntax;
    return GPC_OK;
}

/* Whether more text is needed to see the first few rows. `ahead` stops at the record that is not whole. */
static bool lacks_first_rows(gpc_scanner *ahead) {
    enum { ENOUGH_ROWS = 3 };
    gpc_record record;
    for (int rows = 0; rows < ENOUGH_ROWS;) {
        gpc_scan_result result = gpc_scan_record(ahead, &record);
        if (result != GPC_RECORD) return result == GPC_NO_WHOLE_RECORD && !ahead->final;
        rows += !gpc_is_comment(record.text, ahead->syntax) && !gpc_is_empty_row(record.text, ahead->syntax);
    }
    return false;
}

static gpc_status read_first_rows(gpc_text_blocks *p, gpc_threads threads, gpc_error *err) {
    for (gpc_scanner ahead = p->scanner; lacks_first_rows(&ahead); ahead = p->scanner) {
        if ((size_t)(p->scanner.end - p->scanner.at) == p->capacity && !can_grow(p)) {
            /* The separator is not known yet, so a quote that stays open may turn out to be an ordinary character. */
            ahead.syntax.quote = 0;
            return lacks_first_rows(&ahead) ? too_long(p, ahead.line, err) : GPC_OK;
        }
        GPC_TRY(refill(p, threads, err));
    }
    return GPC_OK;
}

gpc_status gpc_blocks_start(gpc_text_blocks *p, gpc_threads threads, gpc_syntax syntax, uint64_t first_line,
                            gpc_error *err) {
    if (!p->block) {
        p->capacity = gpc_clamp(gpc_min(p->memory / 40, p->file->bytes) + 1, MIN_BLOCK,
                                gpc_clamp(threads.count, 2, 32) * BLOCK_FOR_THREAD);
        p->block = malloc(p->capacity + GPC_TEXT_PADDING);
        if (!p->block) return GPC_NO_MEMORY(err);
    }
    p->scanner = (gpc_scanner){.at = p->block, .end = p->block, .line = 1, .syntax = syntax};
    p->counters = (gpc_line_counters){0};
    p->offset = p->next_part = p->part_count = 0;
    GPC_TRY(refill(p, threads, err));
    if (strncmp(p->block, "\xEF\xBB\xBF", 3) == 0) p->scanner.at += 3;
    GPC_TRY(skip_to_line(p, threads, first_line, err));
    return read_first_rows(p, threads, err);
}

/* Most rows start with a digit, a minus or a point, and need no closer look. */
static gpc_line_kind kind_of(const gpc_dialect *dialect, gpc_span text) {
    bool plain = *text.begin >= '-' && *text.begin <= '9' && *text.begin != '/';
    return plain ? GPC_ROW_LINE : gpc_kind_of_line(dialect, text);
}

static bool is_row(gpc_line_kind kind) { return kind == GPC_ROW_LINE || kind == GPC_EMPTY_ROW_LINE; }

gpc_record gpc_part_take_row(gpc_text_part *part, const gpc_dialect *dialect) {
    gpc_record record;
    while (gpc_scan_record(&part->scanner, &record) == GPC_RECORD && !is_row(kind_of(dialect, record.text))) continue;
    part->rows--;
    return record;
}

static void count_rows(gpc_text_part *part, const gpc_dialect *dialect) {
    gpc_scanner scanner = part->scanner;
    gpc_scan_result result = GPC_RECORD;
    gpc_line_counters counters = {0};
    for (gpc_record record; scanner.at < part->cut && (result = gpc_scan_record(&scanner, &record)) == GPC_RECORD;) {
        gpc_line_counters_add(&counters, kind_of(dialect, record.text), record.line, 1);
        if (scanner.line > record.line + 1)
            gpc_line_counters_add(&counters, GPC_QUOTED_LINE, record.line + 1, scanner.line - record.line - 1);
    }
    part->rows = counters.kinds[GPC_ROW_LINE].count + counters.kinds[GPC_EMPTY_ROW_LINE].count;
    part->after = scanner;
    part->stop = result;
    part->counters = counters;
}

typedef struct counting {
    gpc_text_part *parts;
    const gpc_dialect *dialect;
} counting;

static void count_part(void *context, size_t part, size_t next, unsigned thread) {
    count_rows(&((counting *)context)->parts[part], ((counting *)context)->dialect);
}

static const char *next_line(const char *at, const char *end) {
    at += strcspn(at, "\n\r");
    return at == end ? end : at + 1 + (at[0] == '\r' && at[1] == '\n');
}

/* Parts are cut at line ends, on the guess that these lie outside quotes. One that began wrongly is counted again. */
static void cut_parts(gpc_text_blocks *p, gpc_threads threads, const gpc_dialect *dialect) {
    const char *end = p->scanner.end;
    size_t count = 0, bytes = gpc_max(MIN_PART_BYTES, gpc_ceil_div(p->capacity, GPC_MAX_TEXT_PARTS));
    for (gpc_scanner guess = p->scanner; guess.at < end; guess.at = p->parts[count++].cut)
        p->parts[count] = (gpc_text_part){.scanner = guess,
                                          .cut = next_line(guess.at + gpc_min(bytes, (size_t)(end - guess.at)), end)};
    gpc_parallel(threads, count, 1, count_part, &(counting){p->parts, dialect});
    for (p->next_part = p->part_count = 0; p->part_count < count;) {
        gpc_text_part *part = &p->parts[p->part_count++];
        if (part->scanner.at != p->scanner.at) {
            part->scanner = p->scanner;
            count_rows(part, dialect);
        }
        gpc_line_counters_merge(&p->counters, &part->counters, p->scanner.line - part->scanner.line);
        part->after.line += p->scanner.line - part->scanner.line;
        part->scanner = p->scanner;
        p->scanner = part->after;
        if (part->stop != GPC_RECORD) return;
    }
}

static gpc_status stuck(const gpc_text_blocks *p, gpc_scan_result result, gpc_error *err) {
    if (result == GPC_ZERO_BYTE)
        gpc_error_set(err, "a zero byte shows that this is binary or UTF-16; give --format, or save it as UTF-8");
    else
        gpc_error_set(err, "a quote opens here, but closes no field; close or remove it, or give --quote none");
    return gpc_text_error_at(p->file, p->scanner.line, err);
}

gpc_status gpc_blocks_find_rows(gpc_text_blocks *p, gpc_threads threads, const gpc_dialect *dialect, gpc_error *err) {
    for (;;) {
        while (p->next_part < p->part_count && !p->parts[p->next_part].rows) p->next_part++;
        if (p->next_part < p->part_count) break;
        gpc_scanner ahead = p->scanner;
        gpc_record record;
        gpc_scan_result result = gpc_scan_record(&ahead, &record);
        if (result == GPC_NO_WHOLE_RECORD && p->scanner.final) return GPC_OK;
        if (result == GPC_NO_WHOLE_RECORD) {
            GPC_TRY(refill(p, threads, err));
        } else if (result != GPC_RECORD) {
            return stuck(p, result, err);
        } else if (record.line < dialect->first_data_line) {
            gpc_line_counters_add(&p->counters, gpc_kind_of_top_line(dialect, record), record.line, 1);
            p->scanner = ahead;
        } else {
            cut_parts(p, threads, dialect);
        }
    }
    return dialect->selection.count ? GPC_OK : stuck(p, GPC_OPEN_QUOTE, err); /* only that leaves the sample empty */
}

gpc_status gpc_blocks_open(gpc_text_blocks *blocks, const gpc_source *file, const gpc_read_options *options,
                           gpc_dialect *dialect, gpc_error *err) {
    const gpc_text_options *given = &options->text;
    gpc_syntax syntax = {',', '"', '#'};
    if (given->delimiter) syntax.separator = given->delimiter;
    if (given->quote == GPC_MARK_NONE) syntax.quote = 0;
    if (given->comment == GPC_MARK_NONE || given->delimiter == '#') syntax.comment = 0;
    blocks->file = file;
    blocks->memory = options->memory;
    GPC_TRY(gpc_blocks_start(blocks, options->threads, syntax, given->first_line, err));
    GPC_TRY(gpc_dialect_find(dialect, file->name, blocks->scanner, options, err));
    blocks->scanner.syntax = dialect->syntax;
    return GPC_OK;
}
