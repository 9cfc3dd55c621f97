#include "formats/writer.h"

#include "formats/renumber.h"

#include <inttypes.h>
#include <stdlib.h>

enum { PIECE_BYTES = 1 << 20, LEAST_PIECE_BYTES = 32 << 10, PADDED_CELLS = 4096, STRETCH_HEAP_BYTES = 64 << 10 };

static gpc_output *add_output(gpc_writer *writer) {
    gpc_output *grown = realloc(writer->outputs, (writer->count + 1) * sizeof *grown);
    if (!grown) return NULL;
    writer->outputs = grown;
    grown[writer->count] =
        (gpc_output){GPC_NO_SINK, .picture = {gpc_spool_new(NULL, 0)}, .held = gpc_spool_new(NULL, 0)};
    return &grown[writer->count++];
}

gpc_status gpc_writer_add_file(gpc_writer *writer, const char *path, gpc_error *err) {
    gpc_output *output = add_output(writer);
    if (!output) return GPC_NO_MEMORY(err);
    GPC_TRY(gpc_sink_locate(&output->sink, path, err));
    const gpc_format *format = gpc_format_of_path(path);
    if (!format && !output->sink.seekable) format = gpc_format_named("csv");
    GPC_TRY(gpc_encoding_for(&output->encoding, output->sink.name, format, &writer->table, err));
    output->packed = gpc_is_packed(path);
    output->grows = output->packed || output->encoding.text || writer->table.content == GPC_PAIR_LIST;
    if (output->encoding.late_header && (output->packed || !output->sink.seekable) &&
        !S_ISCHR(output->sink.older.st_mode))
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: .npy counts the pairs at its start, so it cannot be packed or go to a pipe; write a plain "
                        "file, or .csv",
                        path);
    if (output->encoding.section_count > 1 && (output->packed || !output->sink.seekable))
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: this format cannot be packed or go to a pipe; write a plain file, or .npy", path);
    return GPC_OK;
}

gpc_status gpc_writer_add_array(gpc_writer *writer, gpc_array *array, const char *field, gpc_error *err) {
    gpc_output *output = add_output(writer);
    if (!output) return GPC_NO_MEMORY(err);
    gpc_sink_of_array(&output->sink, array);
    GPC_TRY(gpc_encoding_for(&output->encoding, output->sink.name, gpc_format_named("raw"), &writer->table, err));
    array->field = GPC_WHOLE_CELLS;
    if (field) GPC_TRY(gpc_encoding_keep_field(&output->encoding, &writer->table, field, &array->field, err));
    return array->grows ? GPC_OK : gpc_array_extend(array, output->encoding.bytes, err);
}

static gpc_status prepare_output(gpc_output *output, gpc_writer_room room, bool helps, gpc_error *err) {
    for (size_t i = 0; i < output->encoding.section_count; i++) {
        uint64_t begin = i || output->encoding.late_header ? output->encoding.sections[i].offset : 0;
        output->tracks[i] = (gpc_track){begin, begin, .earlier = gpc_spool_new(room.scratch, STRETCH_HEAP_BYTES)};
        if (room.hashed) GPC_TRY(gpc_track_reset_hash(&output->tracks[i], err));
    }
    output->sink.listener = room.listener;
    output->picture.values = gpc_spool_new(room.scratch, 0);
    if (helps) return GPC_OK;
    if (output->packed)
        output->packer = gpc_packer_new(&output->sink, output->tracks, room.packing_bytes, room.scratch);
    return output->packed && !output->packer ? GPC_NO_MEMORY(err) : gpc_sink_lock(&output->sink, err);
}

gpc_status gpc_writer_prepare(gpc_writer *writer, gpc_writer_room room, gpc_error *err) {
    writer->staging_bytes = room.staging_bytes;
    writer->staging = malloc(room.staging_bytes);
    if (gpc_table_skips(&writer->table)) writer->renumbered = malloc(GPC_RENUMBERING_BYTES);
    if (!writer->staging || (gpc_table_skips(&writer->table) && !writer->renumbered)) return GPC_NO_MEMORY(err);
    for (size_t i = 0; i < writer->count; i++) GPC_TRY(prepare_output(&writer->outputs[i], room, writer->helps, err));
    return GPC_OK;
}

gpc_status gpc_writer_create(gpc_writer *writer, gpc_error *err) {
    for (gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++)
        GPC_TRY(output->sink.array ? gpc_array_extend(output->sink.array, output->encoding.bytes, err)
                                   : gpc_sink_create(&output->sink, output->grows ? 0 : output->encoding.bytes, err));
    return GPC_OK;
}

gpc_status gpc_output_append(gpc_output *output, size_t section, gpc_team team, gpc_piece *pieces, size_t count,
                             gpc_error *err) {
    if (!output->packer && !output->holds)
        return gpc_track_append(&output->tracks[section], &output->sink, team, pieces, count, err);
    for (size_t i = 0; i < count; i++)
        GPC_TRY(output->holds ? gpc_spool_append(&output->held, pieces[i].bytes, pieces[i].size, err)
                              : gpc_packer_write(output->packer, team, pieces[i].bytes, pieces[i].size, err));
    return GPC_OK;
}

/* As many pieces as the staging memory holds: first all are encoded, which fixes their offsets, then written. */
typedef struct batch {
    const gpc_section *section;
    gpc_cells cells;
    size_t cell_bytes, piece_cells;
    char *staging;
    gpc_piece pieces[GPC_MOST_PIECES];
} batch;

static gpc_status encode_piece(void *context, size_t begin, size_t end, gpc_error *err) {
    batch *b = context;
    gpc_cells cells = b->cells;
    cells.values = (const char *)cells.values + begin * b->cell_bytes;
    cells.first += begin;
    cells.count = end - begin;
    gpc_piece *piece = &b->pieces[begin / b->piece_cells];
    *piece = (gpc_piece){cells.values, cells.count * b->cell_bytes};
    if (!b->section->encode) return GPC_OK;
    char *to = b->staging + begin * b->section->most_cell_bytes;
    char *after = b->section->encode(to, cells);
    if (!after)
        return GPC_FAIL(err, GPC_EIO,
                        "the labels: cannot read them back from scratch; name another folder with --scratch");
    *piece = (gpc_piece){to, (size_t)(after - to)};
    return GPC_OK;
}

static gpc_status put_section(const gpc_writer *writer, gpc_team team, gpc_output *output, size_t number,
                              gpc_cells cells, gpc_error *err) {
    const gpc_section *section = &output->encoding.sections[number];
    size_t room = section->encode ? writer->staging_bytes : (size_t)GPC_MOST_PIECES * PIECE_BYTES;
    size_t piece_bytes = gpc_clamp(room / team.threads, LEAST_PIECE_BYTES, PIECE_BYTES);
    batch b = {section, cells, gpc_cell_bytes(&writer->table), piece_bytes / section->most_cell_bytes, writer->staging};
    size_t batch_cells = gpc_min(room / piece_bytes, GPC_MOST_PIECES) * b.piece_cells;
    for (size_t done = 0; done < cells.count; done += batch_cells) {
        size_t count = gpc_min(batch_cells, cells.count - done);
        b.cells.values = (const char *)cells.values + done * b.cell_bytes;
        b.cells.first = cells.first + done;
        GPC_TRY(gpc_parallel_try(section->encode ? team : (gpc_team){NULL, 1}, count, b.piece_cells, encode_piece, &b,
                                 err));
        size_t pieces = gpc_ceil_div(count, b.piece_cells);
        if (!output->encoding.picture) GPC_TRY(gpc_output_append(output, number, team, b.pieces, pieces, err));
        for (size_t i = 0; output->encoding.picture && i < pieces; i++)
            GPC_TRY(gpc_picture_add(&output->picture, &b.pieces[i], err));
    }
    return GPC_OK;
}

static gpc_status put_cells(const gpc_writer *writer, gpc_team team, gpc_output *output, gpc_cells cells,
                            gpc_error *err) {
    for (size_t i = 0; i < output->encoding.section_count; i++)
        GPC_TRY(put_section(writer, team, output, i, cells, err));
    return GPC_OK;
}

/* Follows each row's filled cells with missing ones. */
static gpc_status put_padded(const gpc_writer *writer, gpc_team team, gpc_output *output, gpc_cells cells,
                             gpc_error *err) {
    const gpc_table *table = &writer->table;
    const gpc_neighbour *next = cells.values;
    uint64_t after = cells.first + cells.count, end = after / table->filled * table->columns + after % table->filled;
    gpc_neighbour buffer[PADDED_CELLS];
    gpc_cells padded = {buffer, cells.first / table->filled * table->columns + cells.first % table->filled,
                        table->columns, .table = table};
    for (; padded.first < end; padded.first += padded.count) {
        padded.count = gpc_min(PADDED_CELLS, end - padded.first);
        for (size_t i = 0; i < padded.count; i++)
            buffer[i] = (padded.first + i) % table->columns < table->filled ? *next++ : table->missing;
        GPC_TRY(put_cells(writer, team, output, padded, err));
    }
    return GPC_OK;
}

/* Headers wait for the first cells, so that a run that fails at once prints nothing. */
static gpc_status put_headers(gpc_writer *writer, gpc_team team, gpc_error *err) {
    for (size_t i = 0; !writer->cells_done && !writer->helps && i < writer->count; i++) {
        gpc_piece header = {writer->outputs[i].encoding.header, writer->outputs[i].encoding.header_bytes};
        if (!writer->outputs[i].encoding.late_header)
            GPC_TRY(gpc_output_append(&writer->outputs[i], 0, team, &header, 1, err));
    }
    return GPC_OK;
}

static gpc_status put_everywhere(void *context, gpc_team team, gpc_cells cells, gpc_error *err) {
    const gpc_writer *writer = context;
    for (gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++) {
        if (output->sink.array && writer->table.content == GPC_PAIR_LIST)
            GPC_TRY(gpc_array_extend(output->sink.array,
                                     (cells.first + cells.count) * output->encoding.sections[0].most_cell_bytes, err));
        bool padded = cells.columns < writer->table.columns && !output->encoding.text;
        GPC_TRY((padded ? put_padded : put_cells)(writer, team, output, cells, err));
    }
    return GPC_OK;
}

static gpc_cells next_cells(const gpc_writer *writer, const void *values, size_t count) {
    const gpc_table *table = &writer->table;
    return (gpc_cells){values, writer->cells_done, table->content == GPC_VALUES ? table->columns : table->filled, count,
                       table};
}

static gpc_renumbering renumbering_of(gpc_writer *writer, gpc_team team) {
    return (gpc_renumbering){&writer->table, team, writer->renumbered, put_everywhere, writer};
}

gpc_status gpc_writer_put(gpc_writer *writer, gpc_team team, const void *values, size_t count, gpc_error *err) {
    gpc_cells cells = next_cells(writer, values, count);
    gpc_renumbering renumbering = renumbering_of(writer, team);
    if (count) GPC_TRY(put_headers(writer, team, err));
    GPC_TRY(writer->renumbered ? gpc_renumber(&renumbering, cells, err) : put_everywhere(writer, team, cells, err));
    writer->cells_done += count;
    return GPC_OK;
}

gpc_status gpc_writer_pass(gpc_writer *writer, gpc_team team, uint64_t count, gpc_error *err) {
    if (count) GPC_TRY(put_headers(writer, team, err));
    writer->cells_done += count;
    return GPC_OK;
}

static gpc_status take_greys(void *output, gpc_piece greys, gpc_error *err) {
    return gpc_output_append(output, 0, (gpc_team){NULL, 1}, &greys, 1, err);
}

gpc_status gpc_writer_flush(gpc_writer *writer, gpc_team team, gpc_error *err) {
    gpc_renumbering renumbering = renumbering_of(writer, team);
    GPC_TRY(put_headers(writer, team, err));
    GPC_TRY(gpc_renumber_end(&renumbering, next_cells(writer, NULL, 0), err));
    for (gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++) {
        gpc_encoding *encoding = &output->encoding;
        GPC_TRY(gpc_picture_develop(&output->picture, take_greys, output, err));
        if (encoding->late_header) {
            gpc_encoding_count_pairs(encoding, writer->cells_done);
            GPC_TRY(gpc_sink_write(&output->sink, encoding->header, encoding->header_bytes, 0, err));
        }
        if (output->packer) GPC_TRY(gpc_packer_finish(output->packer, team, err));
        GPC_TRY(gpc_sink_flush(&output->sink, err));
    }
    return GPC_OK;
}

gpc_status gpc_writer_publish(gpc_writer *writer, gpc_error *err) {
    /* One that fails must not cost the others. */
    gpc_status status = GPC_OK;
    for (size_t i = 0; i < writer->count; i++) {
        gpc_error why;
        gpc_status published = gpc_sink_publish(&writer->outputs[i].sink, status == GPC_OK ? err : &why);
        if (published != GPC_OK && status != GPC_OK) gpc_error_append(err, "\n%s", why.message);
        if (published != GPC_OK) status = published;
    }
    return status;
}

void gpc_writer_close(gpc_writer *writer) {
    for (gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++) {
        gpc_sink_close(&output->sink);
        gpc_spool_close(&output->picture.values);
        gpc_spool_close(&output->held);
        gpc_packer_free(output->packer);
        for (size_t i = 0; i < GPC_COUNT(output->tracks); i++) gpc_track_close(&output->tracks[i]);
    }
    free(writer->outputs);
    free(writer->staging);
    free(writer->renumbered);
    *writer = (gpc_writer){0};
}
