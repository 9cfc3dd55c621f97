#include "search/output_sink.h"

static gpc_status write_items(gpc_result_sink *sink, gpc_threads threads, const void *items, size_t count,
                              gpc_error *err) {
    return gpc_writer_put(((gpc_output_sink *)sink)->writer, threads, items, count, err);
}

static gpc_status split_into_arrays(gpc_result_sink *sink, gpc_worker *worker, const void *items, size_t count,
                                    gpc_error *err) {
    gpc_writer *writer = ((gpc_output_sink *)sink)->writer;
    gpc_field_split split = {items, count, (uint32_t)(gpc_item_bytes(&writer->table) / sizeof(uint64_t))};
    for (const gpc_output *output = writer->outputs; count && output < writer->outputs + writer->count; output++) {
        gpc_array *array = output->file.array;
        GPC_TRY(gpc_array_extend(array, (writer->items_done + count) * sizeof(uint64_t), err));
        split.fields[array->field] = (uint64_t *)array->memory + writer->items_done;
    }
    writer->items_done += count;
    if (!items || !count) return GPC_OK;
    worker->ops->split_fields(worker->stream, &split);
    return gpc_worker_synchronize(worker, NULL, err);
}

/* The device can only split items into fields. Renumbering rows and padding lists are the writer's work. */
static bool can_stay_on(const gpc_writer *writer, const gpc_backend *device) {
    bool stays = device && writer->count && !gpc_table_is_renumbered(&writer->table) &&
                 writer->table.filled == writer->table.columns;
    for (const gpc_output *output = writer->outputs; stays && output < writer->outputs + writer->count; output++) {
        const gpc_array *array = output->file.array;
        stays = array && array->copier.device == device && array->field != GPC_WHOLE_ITEMS;
    }
    return stays;
}

/* The arrays of a writer that can stay on a device, if it has one for each field of all `neighbours`. */
static gpc_list_fields fields_of(const gpc_writer *writer, uint64_t neighbours) {
    gpc_list_fields fields = {0};
    for (size_t i = 0; neighbours && writer->count == 2 && i < 2; i++) {
        const gpc_array *array = writer->outputs[i].file.array;
        void *memory = array->room / sizeof(uint64_t) >= neighbours ? array->memory : NULL;
        if (array->field == 0) fields.refs = memory;
        if (array->field == 1) fields.distances = memory;
    }
    return fields.refs && fields.distances ? fields : (gpc_list_fields){0};
}

gpc_output_sink gpc_output_sink_new(gpc_writer *writer, const gpc_backend *device, uint64_t neighbours) {
    if (!can_stay_on(writer, device)) return (gpc_output_sink){{.put = write_items}, writer};
    return (gpc_output_sink){
        {.put = write_items, .put_device = split_into_arrays, .fields = fields_of(writer, neighbours)}, writer};
}
