#include "formats/spmat.h"

#include "formats/strided.h"

/* It is followed by rows + 1 starts as int64, the tags as int32, and as many values as float32, which are not read. */
typedef struct header {
    uint64_t rows, columns, entries;
} header;

static gpc_status read_header(const gpc_source *source, header *h, gpc_error *err) {
    const uint64_t most = (uint64_t)1 << 56;
    *h = (header){most};
    if (source->bytes >= sizeof *h) GPC_TRY(gpc_source_read(source, h, sizeof *h, 0, err));
    if (h->rows < most && h->entries < most &&
        source->bytes == sizeof *h + (h->rows + 1 + h->entries) * sizeof(int64_t))
        return GPC_OK;
    return GPC_FAIL(err, GPC_EINPUT,
                    "%s: its size does not fit the header of a .spmat; tags must be in big-ann's format, which 'man "
                    "gpucomp' describes",
                    source->name);
}

static gpc_status starts_layout(const gpc_open_request *request, gpc_layout *layout, gpc_error *err) {
    header h;
    GPC_TRY(read_header(request->source, &h, err));
    *layout = (gpc_layout){.offset = sizeof h, .rows = h.rows + 1, .columns = 1, .type = GPC_F64, .has_trailer = true};
    return GPC_OK;
}

static gpc_status tags_layout(const gpc_open_request *request, gpc_layout *layout, gpc_error *err) {
    header h;
    GPC_TRY(read_header(request->source, &h, err));
    *layout = (gpc_layout){.offset = sizeof h + (h.rows + 1) * sizeof(int64_t),
                           .rows = h.entries,
                           .columns = 1,
                           .type = GPC_I32,
                           .has_trailer = true};
    return GPC_OK;
}

static gpc_status open_starts(const gpc_open_request *request, gpc_rows **rows, gpc_error *err) {
    return gpc_strided_open(request, starts_layout, rows, err);
}

static gpc_status open_tags(const gpc_open_request *request, gpc_rows **rows, gpc_error *err) {
    return gpc_strided_open(request, tags_layout, rows, err);
}

const gpc_format gpc_spmat_tags_format = {.extension = "spmat", .dtype = GPC_I32, .open = open_tags};
const gpc_format gpc_spmat_starts_format = {.extension = "spmat", .dtype = GPC_F64, .open = open_starts};
