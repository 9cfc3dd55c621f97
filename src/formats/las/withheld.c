#include "formats/las/withheld.h"

#include "formats/space.h"

#include <stdlib.h>

enum { FLAGS_OFFSET = 15, BLOCK_BYTES = 128 << 10, MAX_BLOCKS = 2048, FEW_BLOCKS = 2 };

/* A count in blocks that are spread evenly over the file. */
typedef struct counting {
    const gpc_open_request *request;
    const gpc_las_header *header;
    size_t block_points;
    uint64_t spacing; /* The points from one block's start to the next one's. */
    _Atomic uint64_t seen, withheld;
} counting;

/* Sets one byte for each point. */
static gpc_status read_flags(const counting *c, uint64_t first, size_t points, uint8_t *bytes, gpc_error *err) {
    const gpc_las_header *h = c->header;
    const gpc_metadata *metadata = c->request->metadata;
    if (metadata->dataset) {
        gpc_column_read read = {0, bytes};
        while (strcmp(metadata->dataset->columns[read.column].name, "withheld") != 0) read.column++;
        return gpc_space_read(metadata->dataset, &metadata->space, (gpc_threads){NULL, 1}, &read, 1, first, points,
                              err);
    }
    uint8_t flag = h->point_format < GPC_LAS_FIRST_EXTENDED_FORMAT ? 0x80 : 0x04;
    GPC_TRY(gpc_source_read(c->request->source, bytes, points * h->point_bytes,
                            h->points_offset + first * h->point_bytes, err));
    for (size_t i = 0; i < points; i++) bytes[i] = (bytes[i * h->point_bytes + FLAGS_OFFSET] & flag) != 0;
    return GPC_OK;
}

static gpc_status count_block(void *context, size_t block, size_t end, gpc_error *err) {
    counting *c = context;
    uint64_t first = block * c->spacing, withheld = 0;
    size_t points = gpc_min(c->block_points, gpc_las_points(c->header) - first);
    uint8_t *bytes = malloc(BLOCK_BYTES);
    if (!bytes) return GPC_NO_MEMORY(err);
    gpc_status status = read_flags(c, first, points, bytes, err);
    for (size_t i = 0; i < points && status == GPC_OK; i++) withheld += bytes[i];
    free(bytes);
    c->seen += points;
    c->withheld += withheld;
    return status;
}

gpc_status gpc_las_note_withheld(const gpc_open_request *request, const gpc_las_header *header, gpc_error *err) {
    const gpc_read_options *options = request->options;
    uint64_t points = gpc_las_points(header);
    if (!options->callbacks->note || !points || header->minor == 0) return GPC_OK; /* LAS 1.0 has no such flag. */
    bool is_laz = header->point_format & GPC_LAS_COMPRESSED;
    size_t max_blocks = is_laz || options->is_later_file ? FEW_BLOCKS : MAX_BLOCKS;
    gpc_threads threads = options->threads;
    counting c = {request, header, BLOCK_BYTES / header->point_bytes};
    c.spacing = gpc_max(c.block_points, gpc_ceil_div(points, max_blocks));
    /* To skip ahead in a compressed file is to decompress it, so its sample is its beginning. */
    if (request->source->decompressor || is_laz) {
        c.spacing = c.block_points;
        threads.count = 1;
    }
    GPC_TRY(gpc_parallel_try(threads, gpc_min(gpc_ceil_div(points, c.spacing), max_blocks), 1, count_block, &c, err));
    if (c.withheld)
        gpc_note(options->callbacks,
                 "%s: %" PRIu64 " of %s%" PRIu64 " points are marked as withheld, and are used like the others; "
                 "'las2las -drop_withheld' removes them",
                 request->source->name, c.withheld, c.seen < points ? "a sample of " : "", c.seen);
    return GPC_OK;
}
