#include "spill/checkpoint_file.h"

#include "base/files.h"
#include "io/zstd.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { VERSION = 4, BUFFER_BYTES = 128 << 10, MAX_IDENTITY_BYTES = 1 << 16 };

typedef struct file_header {
    char magic[16];
    uint64_t version, stem_bytes, identity_bytes;
    gpc_progress progress;
} file_header;

typedef struct output_record {
    uint64_t ends[2], hashes[2];
    uint64_t pending_bytes, table_bytes; /* of a compressed output; they follow */
    uint64_t segments[2];                /* before each section's last; they follow too */
} output_record;

static const char magic[16] = "gpucomp resume\n";
_Static_assert(sizeof(file_header) == 112 && sizeof(output_record) == 64, "the format fixes these sizes");

enum { HEADER_BYTES_BEFORE_3 = offsetof(file_header, progress.summary_squares) };

/* The same outputs get the same names again, so a run tidies up after one that was killed while it saved. */
void gpc_checkpoint_begin(gpc_checkpoint *c, gpc_writer *writer, const char *identity, const char *scratch) {
    *c = (gpc_checkpoint){.identity = identity,
                          .version_1_bytes = strlen(identity),
                          .writer = writer,
                          .loaded = GPC_NO_SOURCE,
                          .file = GPC_NO_OUTPUT_FILE};
    gpc_sibling_name(c->path, writer->outputs[0].file.path, "checkpoint");
    char folder[PATH_MAX];
    snprintf(c->stem, sizeof c->stem, "%.*s/gpucomp-%016" PRIx64, PATH_MAX - 64,
             realpath(gpc_scratch_folder(scratch), folder) ? folder : gpc_scratch_folder(scratch),
             XXH3_64bits(c->path, strlen(c->path)));
}

static void name_file(const char *stem, unsigned number, gpc_output_file *file) {
    char path[GPC_SIBLING_BYTES];
    snprintf(path, sizeof path, "%s-%u", stem, number);
    gpc_output_file_of_scratch(file, stem, path);
}

void gpc_checkpoint_name_file(const gpc_checkpoint *c, unsigned number, gpc_output_file *file) {
    name_file(c->stem, number, file);
}

static void remove_files(const char *stem, unsigned kept) {
    for (unsigned number = 0; *stem && number < GPC_MAX_KEPT_FILES; number++) {
        gpc_output_file file;
        name_file(stem, number, &file);
        if (!(kept >> number & 1)) gpc_output_file_forget(&file);
    }
}

void gpc_checkpoint_saved_stem(const gpc_checkpoint *c, char stem[PATH_MAX]) {
    gpc_source file;
    gpc_error ignored;
    file_header header;
    bool found = gpc_source_open(&file, c->path, &ignored) == GPC_OK &&
                 gpc_source_read(&file, &header, HEADER_BYTES_BEFORE_3, 0, &ignored) == GPC_OK &&
                 header.version <= VERSION && header.stem_bytes < PATH_MAX &&
                 gpc_source_read(&file, stem, header.stem_bytes,
                                 header.version < 3 ? HEADER_BYTES_BEFORE_3 : sizeof header, &ignored) == GPC_OK;
    stem[found ? header.stem_bytes : 0] = 0;
    gpc_source_close(&file);
}

void gpc_checkpoint_close(gpc_checkpoint *c) {
    gpc_source_close(&c->loaded);
    gpc_output_file_close(&c->file);
    gpc_output_stream_close(&c->stream);
}

bool gpc_checkpoint_exists(const gpc_checkpoint *c) { return access(c->path, F_OK) == 0; }

void gpc_checkpoint_discard(gpc_checkpoint *c) {
    char unfinished[GPC_SIBLING_BYTES], stem[PATH_MAX];
    gpc_checkpoint_saved_stem(c, stem);
    remove_files(stem, 0);
    remove_files(c->stem, 0);
    gpc_sibling_name(unfinished, c->path, "new");
    unlink(unfinished);
    unlink(c->path);
    for (size_t i = 0; i < c->writer->count; i++) gpc_output_file_forget(&c->writer->outputs[i].file);
}

/* ---- Saving ---- */

gpc_status gpc_checkpoint_put(gpc_checkpoint *c, const void *bytes, size_t size, gpc_error *err) {
    return gpc_output_stream_append_bytes(&c->stream, &c->file, bytes, size, err);
}

static gpc_status put_spilled(gpc_checkpoint *c, const gpc_spill_buffer *spilled, gpc_error *err) {
    char buffer[BUFFER_BYTES];
    for (uint64_t done = 0, part; done < spilled->source.bytes; done += part) {
        part = gpc_min(spilled->source.bytes - done, BUFFER_BYTES);
        GPC_TRY(gpc_source_read(&spilled->source, buffer, part, done, err));
        GPC_TRY(gpc_checkpoint_put(c, buffer, part, err));
    }
    return GPC_OK;
}

static gpc_status save_output(gpc_checkpoint *c, gpc_output *output, gpc_threads threads, gpc_error *err) {
    gpc_compressor *compressor = output->compressor;
    if (compressor) GPC_TRY(gpc_compressor_flush(compressor, threads, err));
    GPC_TRY(gpc_output_file_keep(&output->file, true, err));
    output_record record = {.pending_bytes = compressor ? compressor->pending : 0,
                            .table_bytes = compressor ? compressor->table.source.bytes : 0};
    for (size_t i = 0; i < output->encoder.section_count; i++) {
        record.ends[i] = output->streams[i].end;
        record.hashes[i] = XXH3_64bits_digest(output->streams[i].hash);
        record.segments[i] = output->streams[i].earlier.source.bytes / sizeof(gpc_segment);
    }
    GPC_TRY(gpc_checkpoint_put(c, &record, sizeof record, err));
    if (compressor) GPC_TRY(gpc_checkpoint_put(c, compressor->plain, compressor->pending, err));
    if (compressor) GPC_TRY(put_spilled(c, &compressor->table, err));
    for (size_t i = 0; i < output->encoder.section_count; i++)
        GPC_TRY(put_spilled(c, &output->streams[i].earlier, err));
    return GPC_OK;
}

gpc_status gpc_checkpoint_start(gpc_checkpoint *c, gpc_threads threads, const gpc_progress *progress, gpc_error *err) {
    /* Another run's checkpoint must go before its partial outputs are replaced. */
    if (!c->ours) gpc_checkpoint_discard(c);
    c->ours = true;
    gpc_output_file_close(&c->file);
    GPC_TRY(gpc_output_file_locate(&c->file, c->path, err));
    GPC_TRY(gpc_output_file_create(&c->file, 0, err));
    GPC_TRY(gpc_output_stream_reset_hash(&c->stream, err));
    c->stream.end = c->kept_files = 0;
    file_header header = {"", VERSION, strlen(c->stem), strlen(c->identity), *progress};
    memcpy(header.magic, magic, sizeof magic);
    GPC_TRY(gpc_checkpoint_put(c, &header, sizeof header, err));
    GPC_TRY(gpc_checkpoint_put(c, c->stem, header.stem_bytes, err));
    GPC_TRY(gpc_checkpoint_put(c, c->identity, header.identity_bytes, err));
    for (size_t i = 0; i < c->writer->count; i++) GPC_TRY(save_output(c, &c->writer->outputs[i], threads, err));
    return GPC_OK;
}

/* Syncing it would stall the search for as long as its gigabytes take. Its checksum shows what a power cut has lost. */
gpc_status gpc_checkpoint_keep_file(gpc_checkpoint *c, unsigned number, gpc_output_file *file, gpc_error *err) {
    c->kept_files |= 1U << number;
    return gpc_output_file_keep(file, false, err);
}

gpc_status gpc_checkpoint_commit(gpc_checkpoint *c, gpc_error *err) {
    char older[PATH_MAX];
    gpc_checkpoint_saved_stem(c, older);
    uint64_t hash = XXH3_64bits_digest(c->stream.hash);
    GPC_TRY(gpc_checkpoint_put(c, &hash, sizeof hash, err));
    GPC_TRY(gpc_output_file_flush(&c->file, err));
    GPC_TRY(gpc_output_file_rename(&c->file, err));
    if (strcmp(older, c->stem) != 0) remove_files(older, 0);
    remove_files(c->stem, c->kept_files);
    return GPC_OK;
}

/* ---- Loading ---- */

typedef struct loading {
    gpc_checkpoint *checkpoint;
    const gpc_callbacks *callbacks;
    char buffer[BUFFER_BYTES];
} loading;

static gpc_status damaged(const char *name, gpc_error *err) {
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: this part of the checkpoint is damaged or missing; run without --resume to start again", name);
}

gpc_status gpc_checkpoint_take(gpc_checkpoint *c, void *to, uint64_t bytes, gpc_error *err) {
    if (bytes > c->end - c->offset) return damaged(c->path, err);
    c->offset += bytes;
    return gpc_source_read(&c->loaded, to, bytes, c->offset - bytes, err);
}

/* This also brings the stream's hash up to date. */
static gpc_status verify(loading *l, const gpc_source *file, gpc_output_stream *stream, uint64_t hash, gpc_error *err) {
    if (stream->end < stream->begin || (stream->end > file->bytes && stream->end > stream->begin))
        return damaged(file->name, err);
    GPC_TRY(gpc_output_stream_reset_hash(stream, err));
    for (uint64_t at = stream->begin, part; at < stream->end; at += part) {
        part = gpc_min(stream->end - at, BUFFER_BYTES);
        GPC_TRY(gpc_source_read(file, l->buffer, part, at, err));
        XXH3_64bits_update(stream->hash, l->buffer, part);
        GPC_TRY(gpc_report_progress(l->callbacks, "verifying", (double)at, (double)stream->end, "bytes", err));
    }
    return XXH3_64bits_digest(stream->hash) == hash ? GPC_OK : damaged(file->name, err);
}

static gpc_status compare_identity(const gpc_checkpoint *c, const char *saved, uint64_t version, gpc_error *err) {
    size_t bytes = version == 1 ? c->version_1_bytes : strlen(c->identity);
    if (strlen(saved) == bytes && memcmp(saved, c->identity, bytes) == 0) return GPC_OK;
    const char *line = c->identity;
    for (size_t i = 0; saved[i] && saved[i] == c->identity[i]; i++)
        if (saved[i] == '\n' && c->identity[i + 1]) line = c->identity + i + 1;
    const char *what = line, *end = strchrnul(line, ':');
    /* An input's line has its role, since the file may be named another way next time. */
    for (size_t i = 0; i < GPC_COUNT(c->roles); i++)
        if (c->roles[i].role && strncmp(line, c->roles[i].role, (size_t)(end - line)) == 0)
            end = strchr(what = c->roles[i].name, 0);
    return GPC_FAIL(err, GPC_EINPUT, "%s: %.*s changed since this checkpoint%s; run without --resume to start again",
                    c->path, (int)(end - what), what, what == line ? "" : ", or its options did");
}

static gpc_status load_compressor(loading *l, gpc_compressor *compressor, output_record record, gpc_error *err) {
    if (record.pending_bytes >= GPC_FRAME_BYTES || record.table_bytes % sizeof(gpc_seek_entry))
        return damaged(l->checkpoint->path, err);
    compressor->pending = record.pending_bytes;
    GPC_TRY(gpc_checkpoint_take(l->checkpoint, compressor->plain, compressor->pending, err));
    for (size_t done = 0, part; done < record.table_bytes; done += part) {
        part = gpc_min(record.table_bytes - done, BUFFER_BYTES);
        GPC_TRY(gpc_checkpoint_take(l->checkpoint, l->buffer, part, err));
        GPC_TRY(gpc_spill_buffer_append(&compressor->table, l->buffer, part, err));
    }
    return GPC_OK;
}

static gpc_status load_segment(loading *l, const gpc_source *file, gpc_output_stream *stream, gpc_error *err) {
    gpc_segment segment;
    GPC_TRY(gpc_checkpoint_take(l->checkpoint, &segment, sizeof segment, err));
    stream->end = stream->begin + segment.bytes;
    GPC_TRY(verify(l, file, stream, segment.hash, err));
    return gpc_output_stream_adopt(stream, (gpc_segment){0}, err);
}

static gpc_status load_output(loading *l, gpc_output *output, gpc_error *err) {
    output_record record;
    gpc_source partial;
    GPC_TRY(gpc_checkpoint_take(l->checkpoint, &record, sizeof record, err));
    if (output->compressor) GPC_TRY(load_compressor(l, output->compressor, record, err));
    GPC_TRY(gpc_output_file_reopen(&output->file, &partial, err));
    if (partial.fd < 0) return damaged(partial.name, err);
    for (size_t i = 0; i < output->encoder.section_count; i++) {
        gpc_output_stream *stream = &output->streams[i];
        for (uint64_t left = record.segments[i]; left; left--) GPC_TRY(load_segment(l, &partial, stream, err));
        stream->end = record.ends[i];
        GPC_TRY(verify(l, &partial, stream, record.hashes[i], err));
    }
    if (output->grows && ftruncate(partial.fd, (off_t)record.ends[0]) != 0)
        return gpc_file_error(err, partial.name, "write");
    return GPC_OK;
}

static bool is_possible(const gpc_progress *progress, const gpc_table *table, uint64_t list_bytes) {
    return progress->items_done <= table->rows * table->filled && progress->list_rows <= table->rows &&
           (!progress->list_rows || list_bytes == progress->list_rows * table->filled * sizeof(gpc_neighbour)) &&
           (progress->list_rows
                ? progress->first_list_row == progress->items_done / table->filled &&
                      progress->first_list_row + progress->list_rows <= table->rows && progress->ref_done > 0 &&
                      progress->ref_done < table->ref_rows
                : progress->first_list_row == 0 && (progress->ref_done == 0 || table->content == GPC_PAIR_LIST));
}

gpc_status gpc_checkpoint_load(gpc_checkpoint *c, gpc_progress *progress, const gpc_callbacks *callbacks,
                               gpc_error *err) {
    file_header header;
    uint64_t hash;
    GPC_TRY(gpc_source_open(&c->loaded, c->path, err));
    if (c->loaded.bytes < sizeof hash) return damaged(c->path, err);
    loading l = {c, callbacks};
    c->stream.end = c->end = c->loaded.bytes - sizeof hash;
    GPC_TRY(gpc_source_read(&c->loaded, &hash, sizeof hash, c->end, err));
    GPC_TRY(verify(&l, &c->loaded, &c->stream, hash, err));
    GPC_TRY(gpc_checkpoint_take(c, &header, HEADER_BYTES_BEFORE_3, err));
    if (memcmp(header.magic, magic, sizeof magic) != 0) return damaged(c->path, err);
    if (header.version == 0 || header.version > VERSION)
        return GPC_FAIL(err, GPC_EINPUT, "%s: it is in version %" PRIu64 " of the format; resume with a newer gpucomp",
                        c->path, header.version);
    header.progress.summary_squares = header.progress.summary_count ? NAN : 0;
    if (header.version >= 3) GPC_TRY(gpc_checkpoint_take(c, &header.progress.summary_squares, sizeof(double), err));
    if (header.identity_bytes > MAX_IDENTITY_BYTES || header.stem_bytes >= PATH_MAX) return damaged(c->path, err);
    GPC_TRY(gpc_checkpoint_take(c, l.buffer, header.stem_bytes, err));
    GPC_TRY(gpc_checkpoint_take(c, l.buffer, header.identity_bytes, err));
    l.buffer[header.identity_bytes] = 0;
    GPC_TRY(compare_identity(c, l.buffer, header.version, err));
    for (size_t i = 0; i < c->writer->count; i++) GPC_TRY(load_output(&l, &c->writer->outputs[i], err));
    if (!is_possible(&header.progress, &c->writer->table, c->end - c->offset)) return damaged(c->path, err);
    *progress = header.progress;
    c->version = header.version;

    c->writer->items_done = c->writer->table.content == GPC_PAIR_LIST ? progress->summary_count : progress->items_done;
    c->ours = true;
    return GPC_OK;
}
