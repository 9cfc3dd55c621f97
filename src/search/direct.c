/* Results for arrays on the GPU that found them go there without passing the host, and so without a summary. */
#include "search/search.h"

bool gpc_search_can_go_direct(const gpc_search *s) {
    const gpc_writer *writer = &s->run->writer;
    bool direct = writer->count && !s->crew && !s->runs && !s->plan.cell_levels && !gpc_table_skips(&writer->table) &&
                  writer->table.filled == writer->table.columns;
    for (const gpc_output *output = writer->outputs; direct && output < writer->outputs + writer->count; output++) {
        const gpc_array *array = output->file.array;
        direct = array && array->copier.device == s->run->backend && array->field != GPC_WHOLE_ITEMS;
    }
    return direct;
}

gpc_status gpc_search_deliver_direct(gpc_search *s, gpc_worker *worker, const void *cells, size_t count,
                                     gpc_error *err) {
    gpc_writer *writer = &s->run->writer;
    gpc_field_split split = {cells, count, (uint32_t)(gpc_item_bytes(&writer->table) / sizeof(uint64_t))};
    GPC_TRY(gpc_worker_await_turn(worker, err));
    for (const gpc_output *output = writer->outputs; count && output < writer->outputs + writer->count; output++) {
        gpc_array *array = output->file.array;
        GPC_TRY(gpc_array_extend(array, (writer->items_done + count) * sizeof(uint64_t), err));
        split.fields[array->field] = (uint64_t *)array->memory + writer->items_done;
    }
    writer->items_done += count;
    if (count) worker->ops->split_fields(worker->stream, &split);
    return gpc_worker_synchronize(worker, NULL, err);
}
