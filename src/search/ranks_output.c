/* Ranks share out OBS, and each writes its own part of the outputs. Rank 0's part of a round comes first, so its writer
 * is always that of a single process: after the round it takes note of the others' parts. */
#include "search/ranks.h"

size_t gpc_ranks_held_bytes(const gpc_run *run) { return gpc_min(run->budget.host_bytes / 8, GPC_GIB); }

static gpc_status open_first(gpc_search *s, gpc_error *err) {
    gpc_writer *writer = &s->run->writer;
    GPC_TRY(gpc_keeper_open(&s->keeper, s->run, err));
    for (size_t i = 0; i < writer->count && !s->crew->shares_ref; i++)
        if (gpc_part_goes_to_file(&writer->outputs[i])) GPC_TRY(gpc_output_file_share(&writer->outputs[i].file, err));
    return GPC_OK;
}

gpc_status gpc_ranks_open(gpc_search *s, gpc_error *err) {
    const gpc_comm *comm = s->ranks->comm;
    gpc_run *run = s->run;
    bool joins = run->is_secondary && !s->crew->shares_ref;
    gpc_status status = run->is_secondary ? GPC_OK : open_first(s, err);
    run->writer.is_secondary = run->is_secondary;
    if (joins) status = gpc_run_prepare_outputs(run, true, err);
    GPC_TRY(gpc_ranks_confer(s->ranks, status, err));
    comm->broadcast(&s->keeper.start, sizeof s->keeper.start, 0);
    for (gpc_output *output = run->writer.outputs; output < run->writer.outputs + run->writer.count; output++) {
        gpc_shared_file file = gpc_output_file_shared_file(&output->file);
        comm->broadcast(&file, sizeof file, 0);
        output->held = gpc_spill_buffer_new(run->job->settings.scratch, gpc_ranks_held_bytes(run) / run->writer.count);
        if (joins && status == GPC_OK) status = gpc_part_join(output, file, err);
    }
    return gpc_ranks_confer(s->ranks, status, err);
}

typedef struct part {
    gpc_summary summary;
    uint64_t cells;
} part;

/* In these three, a rank that fails still takes part in the exchanges. */

static gpc_status count_parts(gpc_search *s, gpc_round round, uint64_t cells, gpc_error *err) {
    const part *parts = gpc_ranks_gather(s->ranks, &(part){s->summary, cells}, sizeof *parts);
    if (s->run->is_secondary) return GPC_OK;
    cells = 0;
    for (unsigned rank = 1; rank < s->ranks->comm->count; rank++) {
        gpc_summary_merge(&s->summary, parts[rank].summary);
        cells += parts[rank].cells;
    }
    if (s->problem.goal == GPC_PAIRS) gpc_search_end_pairs(s, round.end);
    return gpc_writer_pass(&s->run->writer, gpc_run_threads(s->run), cells, err);
}

/* A pipe or a packer takes its bytes from one writer. */
static gpc_status carry_parts(gpc_search *s, gpc_output *output, gpc_status status, gpc_error *err) {
    const gpc_comm *comm = s->ranks->comm;
    char *buffer = s->run->writer.encoding_buffer;
    size_t step = comm->lowest(s->run->writer.encoding_bytes);
    const uint64_t *sizes = gpc_ranks_gather(s->ranks, &output->held.source.bytes, sizeof *sizes);
    for (unsigned rank = 1; rank < comm->count; rank++)
        for (uint64_t done = 0; done < sizes[rank]; done += step) {
            gpc_piece piece = {buffer, gpc_min(sizes[rank] - done, step)};
            if (rank == comm->rank && status == GPC_OK)
                status = gpc_source_read(&output->held.source, buffer, piece.size, done, err);
            comm->carry(buffer, piece.size, rank);
            if (!s->run->is_secondary && status == GPC_OK)
                status = gpc_output_append(output, 0, gpc_run_threads(s->run), &piece, 1, err);
        }
    return status;
}

static gpc_status place_parts(gpc_search *s, gpc_output *output, gpc_status status, gpc_error *err) {
    const gpc_comm *comm = s->ranks->comm;
    bool is_secondary = s->run->is_secondary;
    const uint64_t *sizes =
        gpc_ranks_gather(s->ranks, is_secondary ? &output->held.source.bytes : &output->streams[0].end, sizeof *sizes);
    uint64_t offset = 0;
    for (unsigned rank = 0; rank < comm->rank; rank++) offset += sizes[rank];
    if (output->holds && status == GPC_OK) status = gpc_part_place(&s->run->writer, output, offset, err);
    for (gpc_output_stream *track = output->streams; track < output->streams + output->encoding.section_count;
         track++) {
        gpc_segment own = is_secondary ? gpc_output_stream_segment(track) : (gpc_segment){0};
        const gpc_segment *stretches = gpc_ranks_gather(s->ranks, &own, sizeof own);
        for (unsigned rank = 1; !is_secondary && status == GPC_OK && rank < comm->count; rank++)
            status = gpc_output_stream_adopt(track, stretches[rank], err);
    }
    return status;
}

static gpc_status begin_part(gpc_search *s, gpc_round round, gpc_error *err) {
    if (!s->run->is_secondary) return GPC_OK;
    s->summary = GPC_EMPTY_SUMMARY;
    s->cells_to_skip = s->pairs_ref = 0;
    return gpc_parts_begin(&s->run->writer, round.own_first, err);
}

static gpc_status run_round(gpc_crew *crew, gpc_round round, gpc_error *err) {
    gpc_search *s = crew->lead;
    gpc_writer *writer = &s->run->writer;
    GPC_TRY(begin_part(s, round, err));
    uint64_t cells_before = writer->items_done;
    gpc_status status = gpc_ranks_work(crew, round, err);
    /* Rank 0 saves a checkpoint next. */
    if (status == GPC_ECANCELLED) GPC_TRY(gpc_ranks_confer(s->ranks, gpc_parts_sync(writer, err), err));
    GPC_TRY(status);
    status = count_parts(s, round, writer->items_done - cells_before, err);
    for (gpc_output *output = writer->outputs; output < writer->outputs + writer->count; output++)
        status = (gpc_part_goes_to_file(output) ? place_parts : carry_parts)(s, output, status, err);
    GPC_TRY(gpc_ranks_confer(s->ranks, status, err));
    if (round.end == s->obs->rows || !gpc_ranks_any(s->ranks, gpc_keeper_due(&s->keeper))) return GPC_OK;
    GPC_TRY(gpc_ranks_confer(s->ranks, gpc_parts_sync(writer, err), err));
    return gpc_search_save_rows(s, err);
}

gpc_status gpc_ranks_share_obs(gpc_crew *crew, gpc_error *err) {
    gpc_search *s = crew->lead;
    uint64_t preferred_rows = gpc_parts_rows_held(&s->run->writer);
    gpc_round round = {.end = crew->claimed};
    /* A round of no rows prepares REF, whose time would distort the speeds. */
    GPC_TRY(gpc_ranks_work(crew, (gpc_round){0}, err));
    while (round.end < s->obs->rows) {
        GPC_TRY(gpc_ranks_cut(crew, round.end, s->obs->rows, preferred_rows, &round, err));
        GPC_TRY(run_round(crew, round, err));
    }
    return GPC_OK;
}
