#include "formats/layout.h"

#include "io/codec.h"

gpc_status gpc_layout_check_size(const gpc_source *source, const gpc_layout *layout, gpc_error *err) {
    uint64_t wanted = gpc_layout_bytes(layout);
    if (wanted == source->bytes) return GPC_OK;
    gpc_error_set(err, "%s: the header says %" PRIu64 " rows of %" PRIu64 " columns, which take ", source->name,
                  layout->rows, layout->columns);
    if (wanted == UINT64_MAX)
        gpc_error_append(err, "more than 2^64");
    else
        gpc_error_append(err, "%" PRIu64, wanted);
    gpc_error_append(err, " bytes, but the file has %" PRIu64 "; %s", source->bytes,
                     wanted > source->bytes ? "it is cut short or of another format: copy it again, or give --format"
                                            : "correct the header, or give --format if it is of another format");
    return GPC_EINPUT;
}

/* A header that agrees with the stream's likely size spares a pass. Verifying the rows shows that no more follows. */
static gpc_status parse_stream(const gpc_open_request *request, gpc_header_parser *parse, gpc_layout *layout,
                               gpc_error *err) {
    gpc_source *source = request->source;
    source->bytes = source->decompressor->likely_size;
    if (source->bytes != GPC_UNKNOWN_SIZE && parse(request, layout, err) == GPC_OK && layout->offset > 0 &&
        !layout->has_trailer)
        return GPC_OK;
    GPC_TRY(gpc_decompress_all(source, NULL, request->options->callbacks, err));
    return parse(request, layout, err);
}

gpc_status gpc_layout_find(const gpc_open_request *request, gpc_header_parser *parse, gpc_layout *layout,
                           gpc_error *err) {
    *layout = (gpc_layout){0};
    gpc_status status = gpc_source_is_sequential(request->source) ? parse_stream(request, parse, layout, err)
                                                                  : parse(request, layout, err);
    bool headerless = status == GPC_OK && !layout->offset && !layout->prefix;
    request->metadata->format_in_doubt = status == GPC_EINPUT || headerless;
    return status;
}
