#include "table/array_output.h"

const char *const gpc_field_names[] = {"obs", "ref", "distance", "count", "component", NULL};

GPC_INLINE char *encode_field(char *to, gpc_items items, size_t index) {
    const char *from = (const char *)items.values + index * sizeof(uint64_t);
    for (size_t i = 0, step = gpc_item_bytes(items.table); i < items.count; i++)
        to = mempcpy(to, from + i * step, sizeof(uint64_t));
    return to;
}

static char *encode_first(char *to, gpc_items items) { return encode_field(to, items, 0); }
static char *encode_second(char *to, gpc_items items) { return encode_field(to, items, 1); }
static char *encode_third(char *to, gpc_items items) { return encode_field(to, items, 2); }

gpc_status gpc_encoder_keep_field(gpc_encoder *encoder, const gpc_table *table, const char *field, int *index,
                                  gpc_error *err) {
    const char *const fields[][4] = {[GPC_NEIGHBOUR_LISTS] = {"ref", "distance"},
                                     [GPC_PAIR_LIST] = {"obs", "ref", "distance"},
                                     [GPC_ROW_COUNTS] = {gpc_count_name(table)}};
    gpc_encode_function *const encoders[] = {encode_first, encode_second, encode_third};
    for (*index = 0; fields[table->content][*index]; ++*index) {
        if (strcmp(field, fields[table->content][*index]) != 0) continue;
        encoder->sections[0] = (gpc_section){encoders[*index], sizeof(uint64_t)};
        encoder->bytes = encoder->bytes / gpc_item_bytes(table) * sizeof(uint64_t);
        return GPC_OK;
    }
    return GPC_FAIL(err, GPC_EINPUT, "this job's result has no field '%s'", field);
}
