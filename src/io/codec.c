#include "io/codec.h"

#include "io/zstd.h"

#include <strings.h>

static const gpc_codec codecs[] = {
    {.suffix = ".zst",
     .signature = GPC_SIGNATURE("\x28\xB5\x2F\xFD",
                                "compressed by zstd; unpack it, or end its name in .zst, as in points.csv.zst"),
     .open = gpc_zstd_open,
     .create = gpc_compressor_new},
};

const gpc_codec *gpc_codec_at(size_t index) { return index < GPC_COUNT(codecs) ? &codecs[index] : NULL; }

const gpc_codec *gpc_codec_of_path(const char *path) {
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < GPC_COUNT(codecs); i++)
        if (strcasecmp(dot, codecs[i].suffix) == 0) return &codecs[i];
    return NULL;
}

gpc_status gpc_decompress_all(gpc_source *source, gpc_spill_buffer *copy, const gpc_callbacks *callbacks,
                              gpc_error *err) {
    char buffer[128 << 10];
    uint64_t done = 0;
    for (size_t got = sizeof buffer; got == sizeof buffer; done += got) {
        GPC_TRY(gpc_source_read_some(source, buffer, sizeof buffer, done, &got, err));
        if (copy) GPC_TRY(gpc_spill_buffer_append(copy, buffer, got, err));
        GPC_TRY(gpc_report_progress(callbacks, "unpacking", (double)done, 0, "bytes", err));
    }
    source->bytes = done;
    return GPC_OK;
}
