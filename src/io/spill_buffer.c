#include "io/spill_buffer.h"

#include "base/files.h"

#include <stdlib.h>

gpc_spill_buffer gpc_spill_buffer_new(const char *folder, size_t limit) {
    return (gpc_spill_buffer){
        .source = {.name = gpc_scratch_folder(folder), .fd = -1}, .limit = limit, .folder = folder};
}

static gpc_status move_to_file(gpc_spill_buffer *buffer, gpc_error *err) {
    gpc_source *source = &buffer->source;
    GPC_TRY(gpc_scratch_open(buffer->folder, &source->fd, err));
    GPC_TRY(gpc_write_at(source->fd, source->name, buffer->heap, source->bytes, 0, err));
    free(buffer->heap);
    source->memory = buffer->heap = NULL;
    return GPC_OK;
}

gpc_status gpc_spill_buffer_append(gpc_spill_buffer *buffer, const void *from, size_t bytes, gpc_error *err) {
    gpc_source *source = &buffer->source;
    if (source->fd < 0 && source->bytes + bytes > buffer->capacity) {
        size_t capacity = gpc_min(2 * (source->bytes + bytes), buffer->limit);
        char *grown = source->bytes + bytes <= capacity ? realloc(buffer->heap, capacity) : NULL;
        if (grown) {
            source->memory = buffer->heap = grown;
            buffer->capacity = capacity;
        } else {
            GPC_TRY(move_to_file(buffer, err));
        }
    }
    if (source->fd >= 0)
        GPC_TRY(gpc_write_at(source->fd, source->name, from, bytes, source->bytes, err));
    else if (buffer->heap)
        memcpy(buffer->heap + source->bytes, from, bytes);
    source->bytes += bytes;
    return GPC_OK;
}

void gpc_spill_buffer_close(gpc_spill_buffer *buffer) {
    gpc_source_close(&buffer->source);
    free(buffer->heap);
    *buffer = gpc_spill_buffer_new(buffer->folder, buffer->limit);
}
