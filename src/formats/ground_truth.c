/* big-ann's ground truth: the header of a .bin, all ids as uint32, and then perhaps all distances as float32. */
#include "formats/ann.h"

gpc_status gpc_truth_layout(const gpc_open_request *request, gpc_layout *layout, gpc_error *err) {
    const gpc_source *source = request->source;
    uint32_t header[2];
    GPC_TRY(gpc_source_read(source, header, sizeof header, 0, err));
    *layout = (gpc_layout){
        .offset = GPC_BIN_HEADER_BYTES, .rows = header[0], .columns = header[1], .type = GPC_U32, .holds_ids = true};
    gpc_layout with_distances = *layout;
    with_distances.value_padding = sizeof(float);
    return gpc_layout_bytes(layout) == source->bytes ? GPC_OK : gpc_layout_check_size(source, &with_distances, err);
}

static gpc_status open_truth(const gpc_open_request *request, gpc_rows **rows, gpc_error *err) {
    return gpc_strided_open(request, gpc_truth_layout, rows, err);
}

static gpc_status truth_encoder(const gpc_format *format, const char *name, const gpc_table *table,
                                gpc_encoder *encoder, gpc_error *err) {
    return gpc_ann_neighbours(encoder, format, name, table, false, err);
}

const gpc_format gpc_gt_format = {.extension = "gt",
                                  .dtype = GPC_UNSET,
                                  .open = open_truth,
                                  .writes = GPC_WRITES_NEIGHBOURS,
                                  .encoder = truth_encoder};
