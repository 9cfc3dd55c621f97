#include "formats/ann.h"

GPC_INLINE char *encode_words(char *to, gpc_items items, bool ids, bool counted) {
    const gpc_neighbour *found = items.values;
    for (size_t i = 0, rank = items.first % items.columns; i < items.count; i++) {
        if (counted && rank == 0) to = gpc_put_word(to, (uint32_t)items.columns);
        to = gpc_put_word(to, ids ? (uint32_t)found[i].ref : gpc_float_bits((float)found[i].distance));
        if (++rank == items.columns) rank = 0;
    }
    return to;
}

static char *encode_ids(char *to, gpc_items items) { return encode_words(to, items, true, false); }
static char *encode_distances(char *to, gpc_items items) { return encode_words(to, items, false, false); }
static char *encode_id_vecs(char *to, gpc_items items) { return encode_words(to, items, true, true); }
static char *encode_distance_vecs(char *to, gpc_items items) { return encode_words(to, items, false, true); }

gpc_status gpc_ann_set_header(gpc_encoder *encoder, const char *name, const gpc_table *table, gpc_error *err) {
    if (table->rows > UINT32_MAX)
        return GPC_FAIL(err, GPC_EINPUT, "%s: its header cannot count %" PRIu64 " rows; write .npy", name, table->rows);
    gpc_put_word(gpc_put_word(encoder->header, (uint32_t)table->rows), (uint32_t)table->columns);
    encoder->header_bytes = GPC_BIN_HEADER_BYTES;
    return GPC_OK;
}

gpc_status gpc_ann_neighbours(gpc_encoder *encoder, const gpc_format *format, const char *name, const gpc_table *table,
                              bool counted, gpc_error *err) {
    bool ids = format->dtype != GPC_F32, distances = format->dtype != GPC_I32;
    if (ids && table->ref_rows > (distances ? UINT32_MAX : (uint64_t)INT32_MAX + 1))
        return GPC_FAIL(err, GPC_EINPUT, "%s: its 32-bit ids cannot number %" PRIu64 " rows; write .npy or .csv", name,
                        table->ref_rows);
    if (!counted) GPC_TRY(gpc_ann_set_header(encoder, name, table, err));
    uint64_t bytes = table->rows * (table->columns + counted) * sizeof(uint32_t);
    if (ids) gpc_encoder_add_section(encoder, counted ? encode_id_vecs : encode_ids, 2 * sizeof(uint32_t), bytes);
    if (distances)
        gpc_encoder_add_section(encoder, counted ? encode_distance_vecs : encode_distances, 2 * sizeof(uint32_t),
                                bytes);
    if (ids && !counted) encoder->sections[0].narrow_field = GPC_NARROW_IDS;
    if (distances && !counted) encoder->sections[ids].narrow_field = GPC_NARROW_DISTANCES;
    return GPC_OK;
}
