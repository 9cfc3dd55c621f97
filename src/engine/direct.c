/* Results for arrays on the GPU that found them go there without passing the host, and so without a summary. */
#include "engine/search.h"

bool gpc_search_can_go_direct(const gpc_search *s) {
    const gpc_writer *writer = &s->run->writer;
    bool direct = writer->count && !s->crew && !s->runs && !s->plan.cell_levels && !gpc_table_skips(&writer->table) &&
                  writer->table.filled == writer->table.columns;
    for (const gpc_output *output = writer->outputs; direct && output < writer->outputs + writer->count; output++) {
        const gpc_array *array = output->sink.array;
        direct = array && array->copier.device == s->run->backend && array->field != GPC_WHOLE_CELLS;
    }
    return direct;
}

gpc_status gpc_search_deliver_direct(gpc_search *s, gpc_lane *lane, const void *cells, size_t count, gpc_error *err) {
    gpc_writer *writer = &s->run->writer;
    gpc_unzipping unzipping = {cells, count, (uint32_t)(gpc_cell_bytes(&writer->table) / sizeof(uint64_t))};
    GPC_TRY(gpc_lane_await_turn(lane, err));
    for (const gpc_output *output = writer->outputs; count && output < writer->outputs + writer->count; output++) {
        gpc_array *array = output->sink.array;
        GPC_TRY(gpc_array_extend(array, (writer->cells_done + count) * sizeof(uint64_t), err));
        unzipping.fields[array->field] = (uint64_t *)array->memory + writer->cells_done;
    }
    writer->cells_done += count;
    if (count) lane->ops->unzip(lane->stream, &unzipping);
    return gpc_lane_drain(lane, NULL, err);
}
