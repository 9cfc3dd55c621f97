#include "table/group_ids.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

/* What a name takes beside its bytes, at worst: arrays double as they grow. */
enum { BYTES_FOR_NAME = 48, MIN_SLOTS = 64 };

static uint32_t *slot_of(const gpc_group_ids *ids, gpc_span name) {
    for (size_t at = XXH3_64bits(name.begin, gpc_span_size(name));; at++) {
        uint32_t *slot = &ids->slots[at % ids->slot_count];
        if (!*slot) return slot;
        gpc_span held = gpc_values_at(&ids->names, 0, *slot - 1);
        if (gpc_span_size(held) == gpc_span_size(name) && memcmp(held.begin, name.begin, gpc_span_size(name)) == 0)
            return slot;
    }
}

static gpc_status grow(gpc_group_ids *ids, gpc_error *err) {
    free(ids->slots);
    ids->slot_count = gpc_max(2 * ids->slot_count, MIN_SLOTS);
    ids->slots = calloc(ids->slot_count, sizeof *ids->slots);
    if (!ids->slots) return GPC_NO_MEMORY(err);
    for (uint32_t i = 0; i < ids->names.count; i++) *slot_of(ids, gpc_values_at(&ids->names, 0, i)) = i + 1;
    return GPC_OK;
}

static gpc_status look_up(gpc_group_ids *ids, gpc_span name, const char *file, uint32_t *id, gpc_error *err) {
    if (ids->is_closed) {
        uint32_t slot = ids->slot_count ? *slot_of(ids, name) : 0;
        *id = GPC_FIRST_NAMED_GROUP + (slot ? slot - 1 : (uint32_t)ids->names.count);
        return GPC_OK;
    }
    if (2 * ids->names.count >= ids->slot_count) GPC_TRY(grow(ids, err));
    uint32_t *slot = slot_of(ids, name);
    if (!*slot) {
        if (ids->names.count * BYTES_FOR_NAME + 2 * ids->names.used > ids->memory ||
            ids->names.count == GPC_NO_GROUP - GPC_FIRST_NAMED_GROUP - 1)
            return GPC_FAIL(err, GPC_EINPUT,
                            "%s: more than %zu groups do not fit; raise --memory, or number the groups from 0", file,
                            ids->names.count);
        GPC_TRY(gpc_values_add(&ids->names, name, err));
        *slot = (uint32_t)ids->names.count;
    }
    *id = GPC_FIRST_NAMED_GROUP + *slot - 1;
    return GPC_OK;
}

/* Whether a text is a number that is its own id, written just as such a number is. */
static bool is_own_id(gpc_span text, uint32_t *id) {
    uint64_t number = 0;
    const char *at = text.begin;
    while (at < text.end && isdigit((unsigned char)*at) && number < GPC_FIRST_NAMED_GROUP)
        number = 10 * number + (uint64_t)(*at++ - '0');
    *id = (uint32_t)number;
    return at == text.end && number < GPC_FIRST_NAMED_GROUP && (*text.begin != '0' || gpc_span_size(text) == 1);
}

gpc_status gpc_group_id_of(gpc_group_ids *ids, const gpc_column_reader *reader, size_t index, uint64_t row,
                           uint32_t *id, gpc_error *err) {
    gpc_datum datum = gpc_column_reader_at(reader, index);
    const char *file = reader->input->name;
    *id = GPC_NO_GROUP;
    if (datum.is_missing) return GPC_OK;
    if (datum.text.begin) return is_own_id(datum.text, id) ? GPC_OK : look_up(ids, datum.text, file, id, err);
    double rounded = (double)datum.number;
    if (rounded != floor(rounded) || fabs(rounded) > 0x1p64)
        return GPC_FAIL(err, GPC_EINPUT, "%s: row %" PRIu64 ": the group %g is neither a whole number nor text", file,
                        row, rounded);
    if (rounded >= 0 && rounded < GPC_FIRST_NAMED_GROUP) {
        *id = (uint32_t)rounded;
        return GPC_OK;
    }
    char digits[GPC_NUMBER_CHARS + 1];
    return look_up(ids, (gpc_span){digits, digits + snprintf(digits, sizeof digits, "%.0Lf", datum.number)}, file, id,
                   err);
}

void gpc_group_ids_free(gpc_group_ids *ids) {
    gpc_values_free(&ids->names);
    free(ids->slots);
}
