#include "table/writer.h"

#include "base/files.h"
#include "table/array_output.h"
#include "table/renumber.h"

#include <inttypes.h>
#include <stdlib.h>

enum { PIECE_BYTES = 1 << 20, MIN_PIECE_BYTES = 32 << 10, PADDED_ITEMS = 4096, SEGMENT_HEAP_BYTES = 64 << 10 };
enum { MIN_RESERVED_BYTES = 16 << 20 };

static gpc_output *add_output(gpc_writer *writer) {
    gpc_output *grown = realloc(writer->outputs, (writer->count + 1) * sizeof *grown);
    if (!grown) return NULL;
    writer->outputs = grown;
    grown[writer->count] = (gpc_output){.file = GPC_NO_OUTPUT_FILE, .held = gpc_spill_buffer_new(NULL, 0)};
    return &grown[writer->count++];
}

/* The items wait beside the output, where a checkpoint can keep them. For a pipe they wait on scratch. */
static gpc_status add_export(const gpc_writer *writer, gpc_output *output, const gpc_format *format, gpc_error *err) {
    gpc_table items = writer->table;
    if (items.content == GPC_NEIGHBOUR_LISTS) items.columns = items.filled;
    GPC_TRY(gpc_export_output_new(&output->export, &output->file, format, output->codec, err));
    output->codec = NULL;
    output->grows = items.content == GPC_PAIR_LIST;
    if (!output->file.seekable) gpc_output_file_of_scratch(&output->file, output->file.name, "");
    return gpc_format_encoder(gpc_format_named("raw"), output->file.name, &items, &output->encoder, err);
}

gpc_status gpc_writer_add_file(gpc_writer *writer, const char *path, const gpc_format *format, gpc_error *err) {
    gpc_output *output = add_output(writer);
    if (!output) return GPC_NO_MEMORY(err);
    GPC_TRY(gpc_output_file_locate(&output->file, path, err));
    output->codec = gpc_codec_of_path(path);
    if (output->codec && !output->codec->create)
        return GPC_FAIL(err, GPC_EINPUT, "%s: %s files are only read; write a .zst", path, output->codec->suffix);
    if (!format) format = gpc_format_of_path(path);
    if (!format && !output->file.seekable) format = gpc_format_named("csv");
    if (gpc_format_exports(format, writer->table.content) &&
        (!(format->writes >> writer->table.content & 1) || gpc_keeps_anything(&writer->keeping)))
        return add_export(writer, output, format, err);
    GPC_TRY(gpc_format_encoder(format, output->file.name, &writer->table, &output->encoder, err));
    output->grows = output->codec || output->encoder.text || writer->table.content == GPC_PAIR_LIST;
    if (output->encoder.late_header && (output->codec || !output->file.seekable) &&
        !S_ISCHR(output->file.older.st_mode))
        return GPC_FAIL(
            err, GPC_EINPUT,
            "%s: .npy counts the pairs at its start, so it cannot be compressed or go to a pipe; write a plain "
            "file, or .csv",
            path);
    if (output->encoder.section_count > 1 && (output->codec || !output->file.seekable))
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: this format cannot be compressed or go to a pipe; write a plain file, or .npy", path);
    return GPC_OK;
}

gpc_status gpc_writer_plan_exports(gpc_writer *writer, gpc_error *err) {
    const gpc_keeping *keeping = &writer->keeping;
    bool has_lines = false, has_columns = false;
    for (gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++) {
        const gpc_exporter *exporter = output->export ? output->export->format->exporter : NULL;
        has_lines |= output->encoder.text || (exporter && exporter->layout == GPC_EXPORT_LINES);
        has_columns |= exporter && gpc_layout_keeps_columns(exporter->layout);
    }
    if ((writer->table.labels[0] || writer->table.labels[1]) && !has_lines)
        return GPC_FAIL(err, GPC_EINPUT,
                        "only CSV and Parquet have room for labels; add -o FILE.csv, or leave them out");
    if ((keeping->lists[0] || keeping->lists[1]) && !has_columns)
        return GPC_FAIL(
            err, GPC_EINPUT,
            "no output has room for kept columns; add a .csv, .parquet, .nc, .ply or .las, or leave them out");
    for (size_t i = 0; i < writer->count && !writer->is_secondary; i++)
        if (writer->outputs[i].export)
            GPC_TRY(gpc_export_output_plan(writer->outputs[i].export, &writer->table, keeping, err));
    return GPC_OK;
}

gpc_status gpc_writer_add_array(gpc_writer *writer, gpc_array *array, const char *field, gpc_error *err) {
    gpc_output *output = add_output(writer);
    if (!output) return GPC_NO_MEMORY(err);
    gpc_output_file_of_array(&output->file, array);
    GPC_TRY(gpc_format_encoder(gpc_format_named("raw"), output->file.name, &writer->table, &output->encoder, err));
    array->field = GPC_WHOLE_ITEMS;
    if (field) GPC_TRY(gpc_encoder_keep_field(&output->encoder, &writer->table, field, &array->field, err));
    return array->grows ? GPC_OK : gpc_array_extend(array, output->encoder.bytes, err);
}

static gpc_status prepare_output(gpc_output *output, gpc_writer_room room, bool is_secondary, gpc_error *err) {
    for (size_t i = 0; i < output->encoder.section_count; i++) {
        uint64_t begin = i || output->encoder.late_header ? output->encoder.sections[i].offset : 0;
        output->streams[i] = (gpc_output_stream){
            .begin = begin, .end = begin, .earlier = gpc_spill_buffer_new(room.scratch, SEGMENT_HEAP_BYTES)};
        if (room.hashed) GPC_TRY(gpc_output_stream_reset_hash(&output->streams[i], err));
    }
    output->file.callbacks = room.callbacks;
    if (is_secondary || output->is_reserved) return GPC_OK;
    if (output->export) {
        output->export->out.memory = room.export_bytes;
        output->export->out.callbacks = room.callbacks;
        if (!*output->file.path) GPC_TRY(gpc_scratch_open(room.scratch, &output->file.fd, err));
    }
    if (output->codec)
        output->compressor =
            output->codec->create(&output->file, output->streams, room.compression_bytes, room.scratch);
    return output->codec && !output->compressor ? GPC_NO_MEMORY(err) : gpc_output_file_lock(&output->file, err);
}

gpc_status gpc_writer_prepare(gpc_writer *writer, gpc_writer_room room, gpc_error *err) {
    writer->scratch = room.scratch;
    writer->encoding_bytes = room.encoding_bytes;
    writer->encoding_buffer = malloc(room.encoding_bytes);
    if (gpc_table_is_renumbered(&writer->table)) writer->renumbered = malloc(GPC_RENUMBERING_BYTES);
    if (!writer->encoding_buffer || (gpc_table_is_renumbered(&writer->table) && !writer->renumbered))
        return GPC_NO_MEMORY(err);
    for (size_t i = 0; i < writer->count; i++)
        GPC_TRY(prepare_output(&writer->outputs[i], room, writer->is_secondary, err));
    return GPC_OK;
}

static gpc_status create_output(gpc_output *output, gpc_error *err) {
    if (output->file.array) return gpc_array_extend(output->file.array, output->encoder.bytes, err);
    return gpc_output_file_create(&output->file, output->grows ? 0 : output->encoder.bytes, err);
}

static bool is_worth_reserving(const gpc_output *output) {
    return gpc_output_file_is_file(&output->file) && !output->export && !output->grows &&
           output->encoder.bytes >= MIN_RESERVED_BYTES;
}

bool gpc_writer_has_large_files(const gpc_writer *writer) {
    bool has_one = false;
    for (size_t i = 0; i < writer->count; i++) has_one |= is_worth_reserving(&writer->outputs[i]);
    return has_one && !writer->is_secondary;
}

gpc_status gpc_writer_reserve(gpc_writer *writer, gpc_error *err) {
    for (gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++) {
        if (!is_worth_reserving(output)) continue;
        output->is_reserved = true;
        GPC_TRY(gpc_output_file_lock(&output->file, err));
        GPC_TRY(create_output(output, err));
    }
    return GPC_OK;
}

gpc_status gpc_writer_create(gpc_writer *writer, gpc_error *err) {
    for (gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++)
        if (!output->is_reserved) GPC_TRY(create_output(output, err));
    return GPC_OK;
}

gpc_status gpc_output_append(gpc_output *output, size_t section, gpc_threads threads, gpc_piece *pieces, size_t count,
                             gpc_error *err) {
    if (!output->compressor && !output->holds)
        return gpc_output_stream_append(&output->streams[section], &output->file, threads, pieces, count, err);
    for (size_t i = 0; i < count; i++)
        GPC_TRY(output->holds
                    ? gpc_spill_buffer_append(&output->held, pieces[i].bytes, pieces[i].size, err)
                    : gpc_compressor_write(output->compressor, threads, pieces[i].bytes, pieces[i].size, err));
    return GPC_OK;
}

/* As many pieces as the encoding buffer holds. All are encoded first, which fixes their offsets, and then written. */
typedef struct batch {
    const gpc_section *section;
    gpc_items items;
    size_t item_bytes, piece_items;
    char *encoding_buffer;
    gpc_piece pieces[GPC_MAX_PIECES];
} batch;

static gpc_status encode_piece(void *context, size_t begin, size_t end, gpc_error *err) {
    batch *b = context;
    gpc_items items = b->items;
    items.values = (const char *)items.values + begin * b->item_bytes;
    items.first += begin;
    items.count = end - begin;
    gpc_piece *piece = &b->pieces[begin / b->piece_items];
    *piece = (gpc_piece){items.values, items.count * b->item_bytes};
    if (!b->section->encode) return GPC_OK;
    char *to = b->encoding_buffer + begin * b->section->max_item_bytes;
    char *after = b->section->encode(to, items);
    if (!after)
        return GPC_FAIL(err, GPC_EIO,
                        "the labels: cannot read them back from scratch; name another folder with --scratch");
    *piece = (gpc_piece){to, (size_t)(after - to)};
    return GPC_OK;
}

static gpc_status put_section(const gpc_writer *writer, gpc_threads threads, gpc_output *output, size_t number,
                              gpc_items items, gpc_error *err) {
    const gpc_section *section = &output->encoder.sections[number];
    size_t room = section->encode ? writer->encoding_bytes : (size_t)GPC_MAX_PIECES * PIECE_BYTES;
    size_t piece_bytes =
        gpc_clamp(gpc_min(room, items.count * section->max_item_bytes) / threads.count, MIN_PIECE_BYTES, PIECE_BYTES);
    batch b = {.section = section,
               .items = items,
               .item_bytes = gpc_item_bytes(&writer->table),
               .piece_items = piece_bytes / section->max_item_bytes,
               .encoding_buffer = writer->encoding_buffer};
    size_t batch_items = gpc_min(room / piece_bytes, GPC_MAX_PIECES) * b.piece_items;
    for (size_t done = 0; done < items.count; done += batch_items) {
        size_t count = gpc_min(batch_items, items.count - done);
        b.items.values = (const char *)items.values + done * b.item_bytes;
        b.items.first = items.first + done;
        GPC_TRY(gpc_parallel_try(section->encode ? threads : (gpc_threads){NULL, 1}, count, b.piece_items, encode_piece,
                                 &b, err));
        GPC_TRY(gpc_output_append(output, number, threads, b.pieces, gpc_ceil_div(count, b.piece_items), err));
    }
    return GPC_OK;
}

static gpc_status write_for_encoder(const gpc_encoder_output *to, const void *bytes, size_t size, gpc_error *err) {
    return gpc_output_append(to->context, 0, (gpc_threads){NULL, 1}, &(gpc_piece){bytes, size}, 1, err);
}

static gpc_status put_items(const gpc_writer *writer, gpc_threads threads, gpc_output *output, gpc_items items,
                            gpc_error *err) {
    gpc_encoder_output to = {write_for_encoder, output, writer->scratch};
    if (output->encoder.take) return output->encoder.take(&output->encoder, items, &to, err);
    for (size_t i = 0; i < output->encoder.section_count; i++)
        GPC_TRY(put_section(writer, threads, output, i, items, err));
    return GPC_OK;
}

/* Follows each row's filled items with missing ones. */
static gpc_status put_padded(const gpc_writer *writer, gpc_threads threads, gpc_output *output, gpc_items items,
                             gpc_error *err) {
    const gpc_table *table = &writer->table;
    const gpc_neighbour *next = items.values;
    uint64_t after = items.first + items.count, end = after / table->filled * table->columns + after % table->filled;
    gpc_neighbour buffer[PADDED_ITEMS];
    gpc_items padded = {.values = buffer,
                        .first = items.first / table->filled * table->columns + items.first % table->filled,
                        .columns = table->columns,
                        .table = table};
    for (; padded.first < end; padded.first += padded.count) {
        padded.count = gpc_min(PADDED_ITEMS, end - padded.first);
        for (size_t i = 0; i < padded.count; i++)
            buffer[i] = (padded.first + i) % table->columns < table->filled ? *next++ : table->missing;
        GPC_TRY(put_items(writer, threads, output, padded, err));
    }
    return GPC_OK;
}

/* Headers wait for the first items, so that a run that fails at once prints nothing. */
static gpc_status put_headers(gpc_writer *writer, gpc_threads threads, gpc_error *err) {
    for (size_t i = 0; !writer->items_done && !writer->is_secondary && i < writer->count; i++) {
        gpc_piece header = {writer->outputs[i].encoder.header, writer->outputs[i].encoder.header_bytes};
        if (!writer->outputs[i].encoder.late_header)
            GPC_TRY(gpc_output_append(&writer->outputs[i], 0, threads, &header, 1, err));
    }
    return GPC_OK;
}

static gpc_status put_everywhere(void *context, gpc_threads threads, gpc_items items, gpc_error *err) {
    const gpc_writer *writer = context;
    for (gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++) {
        if (output->file.array && writer->table.content == GPC_PAIR_LIST)
            GPC_TRY(gpc_array_extend(output->file.array,
                                     (items.first + items.count) * output->encoder.sections[0].max_item_bytes, err));
        bool padded = items.columns < writer->table.columns && !output->encoder.text && !output->export;
        GPC_TRY((padded ? put_padded : put_items)(writer, threads, output, items, err));
    }
    return GPC_OK;
}

static gpc_items next_items(const gpc_writer *writer, const void *values, size_t count) {
    const gpc_table *table = &writer->table;
    return (gpc_items){.values = values,
                       .first = writer->items_done,
                       .columns = table->content == GPC_VALUES ? table->columns : table->filled,
                       .count = count,
                       .table = table};
}

static gpc_renumbering renumbering_of(gpc_writer *writer, gpc_threads threads) {
    return (gpc_renumbering){.table = &writer->table,
                             .threads = threads,
                             .buffer = writer->renumbered,
                             .put = put_everywhere,
                             .context = writer};
}

gpc_status gpc_writer_put(gpc_writer *writer, gpc_threads threads, const void *values, size_t count, gpc_error *err) {
    gpc_items items = next_items(writer, values, count);
    gpc_renumbering renumbering = renumbering_of(writer, threads);
    if (count) GPC_TRY(put_headers(writer, threads, err));
    GPC_TRY(writer->renumbered ? gpc_renumber(&renumbering, items, err) : put_everywhere(writer, threads, items, err));
    writer->items_done += count;
    return GPC_OK;
}

unsigned gpc_writer_narrow_fields(const gpc_writer *writer) {
    unsigned fields = 0;
    if (gpc_table_is_renumbered(&writer->table) || writer->table.filled < writer->table.columns) return 0;
    for (const gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++) {
        if (!output->encoder.sections[0].narrow_field) return 0;
        for (size_t i = 0; i < output->encoder.section_count; i++) fields |= output->encoder.sections[i].narrow_field;
    }
    return fields;
}

static gpc_status append_in_pieces(gpc_output *output, size_t section, gpc_threads threads, const char *bytes,
                                   size_t size, gpc_error *err) {
    gpc_piece pieces[GPC_MAX_PIECES];
    size_t each = gpc_max(gpc_ceil_div(size, gpc_min(threads.count, GPC_MAX_PIECES)), MIN_PIECE_BYTES), count = 0;
    for (size_t done = 0; done < size; done += each)
        pieces[count++] = (gpc_piece){bytes + done, gpc_min(each, size - done)};
    return gpc_output_append(output, section, threads, pieces, count, err);
}

gpc_status gpc_writer_put_narrowed(gpc_writer *writer, gpc_threads threads, const gpc_narrowing *narrowed,
                                   gpc_error *err) {
    GPC_TRY(gpc_writer_pass(writer, threads, narrowed->count, err));
    for (gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++) {
        for (size_t i = 0; i < output->encoder.section_count; i++) {
            bool has_ids = output->encoder.sections[i].narrow_field == GPC_NARROW_IDS;
            const void *words = has_ids ? (const void *)narrowed->ids : narrowed->distances;
            GPC_TRY(append_in_pieces(output, i, threads, words, narrowed->count * sizeof(uint32_t), err));
        }
    }
    return GPC_OK;
}

gpc_status gpc_writer_pass(gpc_writer *writer, gpc_threads threads, uint64_t count, gpc_error *err) {
    if (count) GPC_TRY(put_headers(writer, threads, err));
    writer->items_done += count;
    return GPC_OK;
}

static gpc_status write_export(const gpc_writer *writer, gpc_threads threads, gpc_output *output, gpc_error *err) {
    gpc_source items = {.name = output->file.name, .fd = output->file.fd, .bytes = output->streams[0].end};
    output->export->out.threads = threads;
    return gpc_export_output_write(output->export, &writer->table, &writer->keeping, &items, writer->scratch, err);
}

gpc_status gpc_writer_flush(gpc_writer *writer, gpc_threads threads, gpc_error *err) {
    gpc_renumbering renumbering = renumbering_of(writer, threads);
    GPC_TRY(put_headers(writer, threads, err));
    GPC_TRY(gpc_renumber_end(&renumbering, next_items(writer, NULL, 0), err));
    for (gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++) {
        gpc_encoder *encoder = &output->encoder;
        gpc_encoder_output to = {write_for_encoder, output, writer->scratch};
        if (encoder->finish) GPC_TRY(encoder->finish(encoder, writer->items_done, &to, err));
        if (encoder->late_header)
            GPC_TRY(gpc_output_file_write(&output->file, encoder->header, encoder->header_bytes, 0, err));
        if (output->compressor) GPC_TRY(gpc_compressor_finish(output->compressor, threads, err));
        GPC_TRY(output->export ? write_export(writer, threads, output, err)
                               : gpc_output_file_flush(&output->file, err));
    }
    return GPC_OK;
}

gpc_status gpc_writer_publish(gpc_writer *writer, gpc_error *err) {
    /* If one file cannot be renamed, the others still are. */
    gpc_status status = GPC_OK;
    for (size_t i = 0; i < writer->count; i++) {
        gpc_error why;
        gpc_status published =
            gpc_output_file_publish(gpc_output_target(&writer->outputs[i]), status == GPC_OK ? err : &why);
        if (published != GPC_OK && status != GPC_OK) gpc_error_append(err, "\n%s", why.message);
        if (published != GPC_OK) status = published;
    }
    return status;
}

void gpc_writer_close(gpc_writer *writer) {
    for (gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++) {
        gpc_output_file_close(&output->file);
        gpc_export_output_free(output->export);
        gpc_encoder_close(&output->encoder);
        gpc_spill_buffer_close(&output->held);
        gpc_compressor_free(output->compressor);
        for (size_t i = 0; i < GPC_COUNT(output->streams); i++) gpc_output_stream_close(&output->streams[i]);
    }
    free(writer->outputs);
    free(writer->encoding_buffer);
    free(writer->renumbered);
    *writer = (gpc_writer){0};
}
