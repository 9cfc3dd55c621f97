/* The device's work in arranging tiles for a filter. Each function does one item of a gpc_tile_op.
 *
 * A REF tile's postings are its pairs of a tag and a row, sorted. An OBS row that few REF rows can match goes through
 * the postings of its rarest tag, and is left out by the method. */
#pragma once

#include "core/shuffle.h"
#include "core/tile.h"

/* In the key of an OBS row that goes through postings. */
#define GPC_BY_POSTINGS ((uint64_t)1 << 32)

/* Lists a REF tile's postings, unsorted. An item is a row. */
typedef struct gpc_op_list_postings {
    gpc_attributes ref;
    gpc_keyed to;
} gpc_op_list_postings;

GPC_INLINE void gpc_do_list_postings(const gpc_op_list_postings *op, uint32_t row) {
    for (const uint32_t *tag = gpc_tags_from(&op->ref, row); tag < gpc_tags_from(&op->ref, row + 1); tag++) {
        op->to.keys[tag - op->ref.tags] = *tag;
        op->to.places[tag - op->ref.tags] = row;
    }
}

/* How a variant wants a tile's rows arranged. */
typedef enum gpc_row_order {
    GPC_OWN_ORDER, /* It sorts them itself. */
    GPC_BY_GROUP,
    GPC_IN_STRATA,       /* See core/shuffle.h. */
    GPC_IN_RISING_STRATA /* The same with or without a filter, and a stratum's rows of one group rise. */
} gpc_row_order;

/* Gives REF's rows the keys that put them in a method's order, by a stable sort. An item is a row, or for GPC_IN_STRATA
 * a place of the shuffled order. */
typedef struct gpc_op_key_ref_rows {
    const uint32_t *groups; /* Or NULL, where the order needs none. */
    uint32_t rows, step;    /* The step is from an item to its row, or to its place. */
    gpc_row_order order;
    gpc_keyed to;
} gpc_op_key_ref_rows;

GPC_INLINE void gpc_do_key_ref_rows(const gpc_op_key_ref_rows *op, uint32_t item) {
    uint32_t other = gpc_shuffled_row(item, op->step, op->rows), row = op->order == GPC_IN_STRATA ? other : item;
    uint64_t stratum = op->order == GPC_BY_GROUP ? 0 : gpc_stratum_at(op->order == GPC_IN_STRATA ? item : other).number;
    op->to.keys[item] = stratum << 32 | (op->groups ? op->groups[row] : 0);
    op->to.places[item] = row;
}

/* Gives OBS's rows the keys that put them in order: those of the method by their group, and then those that go through
 * postings. Of these the longest go first, so that none is left running alone, and those of one tag go together, so
 * that they share the cache. An item is a row. */
typedef struct gpc_op_key_obs_rows {
    gpc_filter filter;
    gpc_attributes obs;
    gpc_postings postings;
    uint32_t ref_rows, k;
    gpc_keyed to;
    gpc_interval *own_postings; /* See gpc_tile_pair. */
} gpc_op_key_obs_rows;

/* The postings of a row's rarest tag, or GPC_NO_POSTINGS. A method meets some k rows for each that qualifies, divided
 * by their share, so postings pay if they are fewer. That share is estimated as if tags were independent. */
GPC_INLINE gpc_interval gpc_choose_postings(const gpc_op_key_obs_rows *op, uint32_t row) {
    const float met_for_neighbour = 4;
    gpc_interval none = {GPC_NO_POSTINGS, GPC_NO_POSTINGS}, rarest = {0, UINT32_MAX};
    float share = 1;
    for (const uint32_t *tag = gpc_tags_from(&op->obs, row); tag < gpc_tags_from(&op->obs, row + 1); tag++) {
        gpc_interval own = gpc_items_between(op->postings.sorted.keys, 0, op->postings.count, *tag, *tag);
        if (own.first == rarest.first && own.end == rarest.end) continue; /* It is listed twice. */
        share *= (float)(own.end - own.first) / (float)op->ref_rows;
        if (own.end - own.first < rarest.end - rarest.first) rarest = own;
    }
    return (float)(rarest.end - rarest.first) * share <= met_for_neighbour * (float)op->k ? rarest : none;
}

GPC_INLINE void gpc_do_key_obs_rows(const gpc_op_key_obs_rows *op, uint32_t row) {
    uint64_t key = op->filter.match == GPC_SAME_GROUP ? op->obs.groups[row] : 0;
    if (op->filter.has_tags) {
        gpc_interval own = op->own_postings[row] = gpc_choose_postings(op, row);
        if (own.first != GPC_NO_POSTINGS) key = GPC_BY_POSTINGS | (uint32_t) ~(own.end - own.first);
    }
    op->to.keys[row] = key;
    op->to.places[row] = row;
}
