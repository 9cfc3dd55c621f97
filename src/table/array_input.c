#include "table/array_input.h"

#include "formats/npy.h"

gpc_status gpc_view_set_type(gpc_view *view, const char *type, gpc_error *err) {
    gpc_layout layout;
    if (strlen(type) != sizeof view->type - 1 || !gpc_npy_type(type, &layout))
        return GPC_FAIL(err, GPC_EINPUT, "the array's type is '%.20s'; convert it to real numbers", type);
    memcpy(view->type, type, sizeof view->type);
    return GPC_OK;
}

/* False if the strides go backwards, or leave gaps of more than `max_padding` bytes. */
static bool find_layout(const gpc_view *view, uint64_t max_padding, gpc_layout *layout) {
    uint64_t rows = view->shape[0], columns = view->shape[1];
    *layout = (gpc_layout){.rows = rows, .columns = columns, .type = (int)view->dtype};
    if (!*view->type) return true;
    gpc_npy_type(view->type, layout);
    /* A stride means nothing where there is no next item. */
    uint64_t size = gpc_type_size(layout->type), across = columns > 1 && rows ? (uint64_t)view->strides[1] : size;
    uint64_t down = rows > 1 && columns ? (uint64_t)view->strides[0] : columns * across;
    layout->by_column = columns > 1 && down == size && across == rows * size;
    if (layout->by_column) return true;
    layout->value_padding = (uint32_t)(across - size);
    layout->row_padding = (uint32_t)(down - columns * across);
    return across - size <= max_padding && down - columns * across <= max_padding;
}

gpc_status gpc_view_check(const gpc_view *view, bool on_gpu, gpc_error *err) {
    gpc_layout layout;
    if (!find_layout(view, on_gpu ? 0 : UINT32_MAX, &layout))
        return GPC_FAIL(err, GPC_EINPUT, "the array's strides cannot be read; make a contiguous copy");
    if (gpc_layout_bytes(&layout) > PTRDIFF_MAX || (!view->values && layout.rows && layout.columns))
        return GPC_FAIL(err, GPC_EINPUT, "the array is NULL, or larger than any memory");
    return GPC_OK;
}

gpc_status gpc_array_rows(const char *name, const gpc_view *view, gpc_copier copier, gpc_open_request request,
                          gpc_rows **rows, gpc_error *err) {
    gpc_layout layout;
    find_layout(view, UINT32_MAX, &layout);
    request.source = &(gpc_source){
        .name = name, .fd = -1, .memory = view->values, .bytes = gpc_layout_bytes(&layout), .copier = copier};
    request.metadata->file_bytes = request.source->bytes;
    return gpc_strided_rows(&request, &layout, rows, err);
}
