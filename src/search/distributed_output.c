/* A rank that fails in these functions still takes part in their exchanges, up to the next agreement. */
#include "search/distributed_output.h"

#include "plan/memory_shares.h"

size_t gpc_distributed_held_bytes(const gpc_env *env) {
    return gpc_min(env->budget.host_bytes / GPC_RANK_PARTS_DIVISOR, GPC_GIB);
}

gpc_status gpc_distributed_join_outputs(gpc_search *s, gpc_status status, gpc_error *err) {
    if (gpc_ranks_alone(s->ranks)) return status;
    const gpc_comm *comm = s->ranks->comm;
    gpc_writer *writer = &s->io->writer;
    bool writes_parts = gpc_ranks_write_parts(s);
    writer->is_secondary = gpc_ranks_is_secondary(s->ranks);
    if (writes_parts && writer->is_secondary)
        status = gpc_io_prepare_outputs(s->io, s->env, &s->devices[0].plan.pipeline, true, err);
    for (size_t i = 0; writes_parts && !writer->is_secondary && i < writer->count && status == GPC_OK; i++)
        if (gpc_part_goes_to_file(&writer->outputs[i])) status = gpc_output_file_share(&writer->outputs[i].file, err);
    GPC_TRY(gpc_ranks_agree_on_status(s->ranks, status, err));
    comm->broadcast(&s->checkpointer.start, sizeof s->checkpointer.start, 0);
    for (gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++) {
        gpc_shared_file file = gpc_output_file_shared_file(&output->file);
        comm->broadcast(&file, sizeof file, 0);
        output->held = gpc_spill_buffer_new(s->env->scratch, gpc_distributed_held_bytes(s->env) / writer->count);
        if (writes_parts && writer->is_secondary && status == GPC_OK) status = gpc_part_join(output, file, err);
    }
    return gpc_ranks_agree_on_status(s->ranks, status, err);
}

gpc_status gpc_distributed_begin_part(gpc_search *s, uint64_t first_row, gpc_error *err) {
    if (!gpc_ranks_is_secondary(s->ranks)) return GPC_OK;
    gpc_results_restart_at(&s->results, first_row);
    return gpc_parts_begin(&s->io->writer, first_row, err);
}

typedef struct part {
    gpc_summary summary;
    uint64_t items;
} part;

static gpc_status count_parts(gpc_search *s, uint64_t items, uint64_t end_row, gpc_error *err) {
    gpc_results *results = &s->results;
    const part own = {results->summary, items}, *parts = gpc_ranks_gather(s->ranks, &own, sizeof own);
    if (gpc_ranks_is_secondary(s->ranks)) return GPC_OK;
    uint64_t others = 0;
    for (unsigned rank = 1; rank < s->ranks->comm->count; rank++) {
        gpc_summary_merge(&results->summary, parts[rank].summary);
        others += parts[rank].items;
    }
    results->items_done += others;
    results->sink.end_rows(&results->sink, end_row);
    return gpc_writer_pass(&s->io->writer, s->env->threads, others, err);
}

/* A pipe or a compressor takes its bytes from one writer, so the parts are sent to rank 0. */
static gpc_status send_parts(gpc_search *s, gpc_output *output, gpc_status status, gpc_error *err) {
    const gpc_comm *comm = s->ranks->comm;
    char *buffer = s->io->writer.encoding_buffer;
    size_t step = gpc_ranks_min(s->ranks, s->io->writer.encoding_bytes);
    const uint64_t *sizes = gpc_ranks_gather(s->ranks, &output->held.source.bytes, sizeof *sizes);
    for (unsigned rank = 1; rank < comm->count; rank++)
        for (uint64_t done = 0; done < sizes[rank]; done += step) {
            gpc_piece piece = {buffer, gpc_min(sizes[rank] - done, step)};
            if (rank == comm->rank && status == GPC_OK)
                status = gpc_source_read(&output->held.source, buffer, piece.size, done, err);
            comm->send_to_root(buffer, piece.size, rank);
            if (comm->rank == 0 && status == GPC_OK)
                status = gpc_output_append(output, 0, s->env->threads, &piece, 1, err);
        }
    return status;
}

/* Each rank writes its part after those of the lower ranks, and rank 0 takes over their sizes and hashes. */
static gpc_status place_parts(gpc_search *s, gpc_output *output, gpc_status status, gpc_error *err) {
    const gpc_comm *comm = s->ranks->comm;
    bool secondary = gpc_ranks_is_secondary(s->ranks);
    const uint64_t *sizes =
        gpc_ranks_gather(s->ranks, secondary ? &output->held.source.bytes : &output->streams[0].end, sizeof *sizes);
    uint64_t offset = 0;
    for (unsigned rank = 0; rank < comm->rank; rank++) offset += sizes[rank];
    if (output->holds && status == GPC_OK) status = gpc_part_write_held(&s->io->writer, output, offset, err);
    for (gpc_output_stream *stream = output->streams; stream < output->streams + output->encoder.section_count;
         stream++) {
        gpc_segment own = secondary ? gpc_output_stream_segment(stream) : (gpc_segment){0};
        const gpc_segment *segments = gpc_ranks_gather(s->ranks, &own, sizeof own);
        for (unsigned rank = 1; !secondary && status == GPC_OK && rank < comm->count; rank++)
            status = gpc_output_stream_adopt(stream, segments[rank], err);
    }
    return status;
}

gpc_status gpc_distributed_join_parts(gpc_search *s, uint64_t items, uint64_t end_row, gpc_error *err) {
    gpc_writer *writer = &s->io->writer;
    gpc_status status = count_parts(s, items, end_row, err);
    for (gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++)
        status = (gpc_part_goes_to_file(output) ? place_parts : send_parts)(s, output, status, err);
    if (status != GPC_OK) s->output_failed = true;
    return gpc_ranks_agree_on_status(s->ranks, status, err);
}
