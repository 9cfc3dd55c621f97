/* Gives each group of a search a 32-bit id, which is the same on both sides. A whole number from 0 to 2^31 - 1 is its
 * own id, and any other group is looked up by its text. So 7 is one group, be it an integer, a float or a text. */
#pragma once

#include "table/column_reader.h"

#define GPC_FIRST_NAMED_GROUP (1U << 31)

/* It starts as zeros, but for `memory`. */
typedef struct gpc_group_ids {
    uint64_t memory; /* The most that it may take. */
    gpc_values names;
    uint32_t *slots; /* A hash table, with 1 more than the index of a name, or 0. */
    size_t slot_count;
    bool is_closed; /* It is only read. All names that it lacks get one further id. */
} gpc_group_ids;

/* Finds the id for one of the rows that were fetched last, whose number in the file is `row`. It is GPC_NO_GROUP for a
 * missing value. */
gpc_status gpc_group_id_of(gpc_group_ids *ids, const gpc_column_reader *reader, size_t index, uint64_t row,
                           uint32_t *id, gpc_error *err);

/* Whether an id is a group's own number. */
static inline bool gpc_group_is_numbered(uint32_t id) { return id < GPC_FIRST_NAMED_GROUP; }

/* Frees it. */
void gpc_group_ids_free(gpc_group_ids *ids);
