#include "table/writer.h"

#include "table/renumber.h"

#include <inttypes.h>
#include <stdlib.h>

enum { PIECE_BYTES = 1 << 20, MIN_PIECE_BYTES = 32 << 10, PADDED_CELLS = 4096, STRETCH_HEAP_BYTES = 64 << 10 };

static gpc_output *add_output(gpc_writer *writer) {
    gpc_output *grown = realloc(writer->outputs, (writer->count + 1) * sizeof *grown);
    if (!grown) return NULL;
    writer->outputs = grown;
    grown[writer->count] = (gpc_output){GPC_NO_OUTPUT_FILE, .picture = {gpc_spill_buffer_new(NULL, 0)},
                                        .held = gpc_spill_buffer_new(NULL, 0)};
    return &grown[writer->count++];
}

gpc_status gpc_writer_add_file(gpc_writer *writer, const char *path, gpc_error *err) {
    gpc_output *output = add_output(writer);
    if (!output) return GPC_NO_MEMORY(err);
    GPC_TRY(gpc_output_file_locate(&output->file, path, err));
    const gpc_format *format = gpc_format_of_path(path);
    if (!format && !output->file.seekable) format = gpc_format_named("csv");
    GPC_TRY(gpc_encoding_for(&output->encoding, output->file.name, format, &writer->table, err));
    output->compressed = gpc_is_compressed(path);
    output->grows = output->compressed || output->encoding.text || writer->table.content == GPC_PAIR_LIST;
    if (output->encoding.late_header && (output->compressed || !output->file.seekable) &&
        !S_ISCHR(output->file.older.st_mode))
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: .npy counts the pairs at its start, so it cannot be packed or go to a pipe; write a plain "
                        "file, or .csv",
                        path);
    if (output->encoding.section_count > 1 && (output->compressed || !output->file.seekable))
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: this format cannot be packed or go to a pipe; write a plain file, or .npy", path);
    return GPC_OK;
}

gpc_status gpc_writer_add_array(gpc_writer *writer, gpc_array *array, const char *field, gpc_error *err) {
    gpc_output *output = add_output(writer);
    if (!output) return GPC_NO_MEMORY(err);
    gpc_output_file_of_array(&output->file, array);
    GPC_TRY(gpc_encoding_for(&output->encoding, output->file.name, gpc_format_named("raw"), &writer->table, err));
    array->field = GPC_WHOLE_ITEMS;
    if (field) GPC_TRY(gpc_encoding_keep_field(&output->encoding, &writer->table, field, &array->field, err));
    return array->grows ? GPC_OK : gpc_array_extend(array, output->encoding.bytes, err);
}

static gpc_status prepare_output(gpc_output *output, gpc_writer_room room, bool is_secondary, gpc_error *err) {
    for (size_t i = 0; i < output->encoding.section_count; i++) {
        uint64_t begin = i || output->encoding.late_header ? output->encoding.sections[i].offset : 0;
        output->streams[i] =
            (gpc_output_stream){begin, begin, .earlier = gpc_spill_buffer_new(room.scratch, STRETCH_HEAP_BYTES)};
        if (room.hashed) GPC_TRY(gpc_output_stream_reset_hash(&output->streams[i], err));
    }
    output->file.callbacks = room.callbacks;
    output->picture.values = gpc_spill_buffer_new(room.scratch, 0);
    if (is_secondary) return GPC_OK;
    if (output->compressed)
        output->compressor = gpc_compressor_new(&output->file, output->streams, room.compression_bytes, room.scratch);
    return output->compressed && !output->compressor ? GPC_NO_MEMORY(err) : gpc_output_file_lock(&output->file, err);
}

gpc_status gpc_writer_prepare(gpc_writer *writer, gpc_writer_room room, gpc_error *err) {
    writer->encoding_bytes = room.encoding_bytes;
    writer->encoding_buffer = malloc(room.encoding_bytes);
    if (gpc_table_skips(&writer->table)) writer->renumbered = malloc(GPC_RENUMBERING_BYTES);
    if (!writer->encoding_buffer || (gpc_table_skips(&writer->table) && !writer->renumbered)) return GPC_NO_MEMORY(err);
    for (size_t i = 0; i < writer->count; i++)
        GPC_TRY(prepare_output(&writer->outputs[i], room, writer->is_secondary, err));
    return GPC_OK;
}

gpc_status gpc_writer_create(gpc_writer *writer, gpc_error *err) {
    for (gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++)
        GPC_TRY(output->file.array
                    ? gpc_array_extend(output->file.array, output->encoding.bytes, err)
                    : gpc_output_file_create(&output->file, output->grows ? 0 : output->encoding.bytes, err));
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

/* As many pieces as the staging memory holds: first all are encoded, which fixes their offsets, then written. */
typedef struct batch {
    const gpc_section *section;
    gpc_items cells;
    size_t item_bytes, piece_cells;
    char *encoding_buffer;
    gpc_piece pieces[GPC_MAX_PIECES];
} batch;

static gpc_status encode_piece(void *context, size_t begin, size_t end, gpc_error *err) {
    batch *b = context;
    gpc_items cells = b->cells;
    cells.values = (const char *)cells.values + begin * b->item_bytes;
    cells.first += begin;
    cells.count = end - begin;
    gpc_piece *piece = &b->pieces[begin / b->piece_cells];
    *piece = (gpc_piece){cells.values, cells.count * b->item_bytes};
    if (!b->section->encode) return GPC_OK;
    char *to = b->encoding_buffer + begin * b->section->max_item_bytes;
    char *after = b->section->encode(to, cells);
    if (!after)
        return GPC_FAIL(err, GPC_EIO,
                        "the labels: cannot read them back from scratch; name another folder with --scratch");
    *piece = (gpc_piece){to, (size_t)(after - to)};
    return GPC_OK;
}

static gpc_status put_section(const gpc_writer *writer, gpc_threads threads, gpc_output *output, size_t number,
                              gpc_items cells, gpc_error *err) {
    const gpc_section *section = &output->encoding.sections[number];
    size_t room = section->encode ? writer->encoding_bytes : (size_t)GPC_MAX_PIECES * PIECE_BYTES;
    size_t piece_bytes = gpc_clamp(room / threads.count, MIN_PIECE_BYTES, PIECE_BYTES);
    batch b = {section, cells, gpc_item_bytes(&writer->table), piece_bytes / section->max_item_bytes,
               writer->encoding_buffer};
    size_t batch_cells = gpc_min(room / piece_bytes, GPC_MAX_PIECES) * b.piece_cells;
    for (size_t done = 0; done < cells.count; done += batch_cells) {
        size_t count = gpc_min(batch_cells, cells.count - done);
        b.cells.values = (const char *)cells.values + done * b.item_bytes;
        b.cells.first = cells.first + done;
        GPC_TRY(gpc_parallel_try(section->encode ? threads : (gpc_threads){NULL, 1}, count, b.piece_cells, encode_piece,
                                 &b, err));
        size_t pieces = gpc_ceil_div(count, b.piece_cells);
        if (!output->encoding.picture) GPC_TRY(gpc_output_append(output, number, threads, b.pieces, pieces, err));
        for (size_t i = 0; output->encoding.picture && i < pieces; i++)
            GPC_TRY(gpc_picture_add(&output->picture, &b.pieces[i], err));
    }
    return GPC_OK;
}

static gpc_status put_cells(const gpc_writer *writer, gpc_threads threads, gpc_output *output, gpc_items cells,
                            gpc_error *err) {
    for (size_t i = 0; i < output->encoding.section_count; i++)
        GPC_TRY(put_section(writer, threads, output, i, cells, err));
    return GPC_OK;
}

/* Follows each row's filled cells with missing ones. */
static gpc_status put_padded(const gpc_writer *writer, gpc_threads threads, gpc_output *output, gpc_items cells,
                             gpc_error *err) {
    const gpc_table *table = &writer->table;
    const gpc_neighbour *next = cells.values;
    uint64_t after = cells.first + cells.count, end = after / table->filled * table->columns + after % table->filled;
    gpc_neighbour buffer[PADDED_CELLS];
    gpc_items padded = {buffer, cells.first / table->filled * table->columns + cells.first % table->filled,
                        table->columns, .table = table};
    for (; padded.first < end; padded.first += padded.count) {
        padded.count = gpc_min(PADDED_CELLS, end - padded.first);
        for (size_t i = 0; i < padded.count; i++)
            buffer[i] = (padded.first + i) % table->columns < table->filled ? *next++ : table->missing;
        GPC_TRY(put_cells(writer, threads, output, padded, err));
    }
    return GPC_OK;
}

/* Headers wait for the first cells, so that a run that fails at once prints nothing. */
static gpc_status put_headers(gpc_writer *writer, gpc_threads threads, gpc_error *err) {
    for (size_t i = 0; !writer->items_done && !writer->is_secondary && i < writer->count; i++) {
        gpc_piece header = {writer->outputs[i].encoding.header, writer->outputs[i].encoding.header_bytes};
        if (!writer->outputs[i].encoding.late_header)
            GPC_TRY(gpc_output_append(&writer->outputs[i], 0, threads, &header, 1, err));
    }
    return GPC_OK;
}

static gpc_status put_everywhere(void *context, gpc_threads threads, gpc_items cells, gpc_error *err) {
    const gpc_writer *writer = context;
    for (gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++) {
        if (output->file.array && writer->table.content == GPC_PAIR_LIST)
            GPC_TRY(gpc_array_extend(output->file.array,
                                     (cells.first + cells.count) * output->encoding.sections[0].max_item_bytes, err));
        bool padded = cells.columns < writer->table.columns && !output->encoding.text;
        GPC_TRY((padded ? put_padded : put_cells)(writer, threads, output, cells, err));
    }
    return GPC_OK;
}

static gpc_items next_cells(const gpc_writer *writer, const void *values, size_t count) {
    const gpc_table *table = &writer->table;
    return (gpc_items){values, writer->items_done, table->content == GPC_VALUES ? table->columns : table->filled, count,
                       table};
}

static gpc_renumbering renumbering_of(gpc_writer *writer, gpc_threads threads) {
    return (gpc_renumbering){&writer->table, threads, writer->renumbered, put_everywhere, writer};
}

gpc_status gpc_writer_put(gpc_writer *writer, gpc_threads threads, const void *values, size_t count, gpc_error *err) {
    gpc_items cells = next_cells(writer, values, count);
    gpc_renumbering renumbering = renumbering_of(writer, threads);
    if (count) GPC_TRY(put_headers(writer, threads, err));
    GPC_TRY(writer->renumbered ? gpc_renumber(&renumbering, cells, err) : put_everywhere(writer, threads, cells, err));
    writer->items_done += count;
    return GPC_OK;
}

gpc_status gpc_writer_pass(gpc_writer *writer, gpc_threads threads, uint64_t count, gpc_error *err) {
    if (count) GPC_TRY(put_headers(writer, threads, err));
    writer->items_done += count;
    return GPC_OK;
}

static gpc_status take_greys(void *output, gpc_piece greys, gpc_error *err) {
    return gpc_output_append(output, 0, (gpc_threads){NULL, 1}, &greys, 1, err);
}

gpc_status gpc_writer_flush(gpc_writer *writer, gpc_threads threads, gpc_error *err) {
    gpc_renumbering renumbering = renumbering_of(writer, threads);
    GPC_TRY(put_headers(writer, threads, err));
    GPC_TRY(gpc_renumber_end(&renumbering, next_cells(writer, NULL, 0), err));
    for (gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++) {
        gpc_encoding *encoding = &output->encoding;
        GPC_TRY(gpc_picture_develop(&output->picture, take_greys, output, err));
        if (encoding->late_header) {
            gpc_encoding_count_pairs(encoding, writer->items_done);
            GPC_TRY(gpc_output_file_write(&output->file, encoding->header, encoding->header_bytes, 0, err));
        }
        if (output->compressor) GPC_TRY(gpc_compressor_finish(output->compressor, threads, err));
        GPC_TRY(gpc_output_file_flush(&output->file, err));
    }
    return GPC_OK;
}

gpc_status gpc_writer_publish(gpc_writer *writer, gpc_error *err) {
    /* One that fails must not cost the others. */
    gpc_status status = GPC_OK;
    for (size_t i = 0; i < writer->count; i++) {
        gpc_error why;
        gpc_status published = gpc_output_file_publish(&writer->outputs[i].file, status == GPC_OK ? err : &why);
        if (published != GPC_OK && status != GPC_OK) gpc_error_append(err, "\n%s", why.message);
        if (published != GPC_OK) status = published;
    }
    return status;
}

void gpc_writer_close(gpc_writer *writer) {
    for (gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++) {
        gpc_output_file_close(&output->file);
        gpc_spill_buffer_close(&output->picture.values);
        gpc_spill_buffer_close(&output->held);
        gpc_compressor_free(output->compressor);
        for (size_t i = 0; i < GPC_COUNT(output->streams); i++) gpc_output_stream_close(&output->streams[i]);
    }
    free(writer->outputs);
    free(writer->encoding_buffer);
    free(writer->renumbered);
    *writer = (gpc_writer){0};
}
