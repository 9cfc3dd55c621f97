#include "io/codec.h"

#include "io/gzip.h"
#include "io/zstd.h"

#include <strings.h>

static const gpc_codec codecs[] = {
    {.suffix = ".zst",
     .signature = GPC_SIGNATURE("\x28\xB5\x2F\xFD",
                                "compressed by zstd; unpack it, or end its name in .zst, as in points.csv.zst"),
     .open = gpc_zstd_open,
     .create = gpc_compressor_new},
    {.suffix = ".gz",
     .signature =
         GPC_SIGNATURE("\x1F\x8B\x08", "compressed by gzip; unpack it, or end its name in .gz, as in points.csv.gz"),
     .may_be_plain = true,
     .open = gpc_gzip_open},
};

const gpc_codec *gpc_codec_at(size_t index) { return index < GPC_COUNT(codecs) ? &codecs[index] : NULL; }

const gpc_codec *gpc_codec_of_path(const char *path) {
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < GPC_COUNT(codecs); i++)
        if (strcasecmp(dot, codecs[i].suffix) == 0) return &codecs[i];
    return NULL;
}

static gpc_status starts_like(const gpc_source *file, const gpc_codec *codec, bool *matches, gpc_error *err) {
    char start[8];
    size_t bytes;
    GPC_TRY(gpc_source_read_some(file, start, codec->signature.length, 0, &bytes, err));
    *matches = bytes == codec->signature.length && memcmp(start, codec->signature.magic, bytes) == 0;
    return GPC_OK;
}

/* A binary header's row count may equal a signature, so a pipe's content counts as compressed only if its start
 * decodes. */
static gpc_status open_unnamed(gpc_source *plain, const gpc_source *file, uint64_t memory, gpc_error *err) {
    for (const gpc_codec *codec = codecs; codec < codecs + GPC_COUNT(codecs); codec++) {
        char start[4096];
        size_t bytes;
        bool matches;
        GPC_TRY(starts_like(file, codec, &matches, err));
        if (!matches) continue;
        gpc_status status = codec->open(plain, file, memory, err);
        if (status == GPC_OK) status = gpc_source_read_some(plain, start, sizeof start, 0, &bytes, err);
        if (status != GPC_EINPUT) return status;
        gpc_source_close(plain);
    }
    return GPC_OK;
}

gpc_status gpc_codec_open(gpc_source *plain, const gpc_source *file, const char *path, uint64_t memory,
                          gpc_error *err) {
    const gpc_codec *codec = gpc_codec_of_path(path);
    bool matches = true;
    if (!codec) return file->is_stdin || !file->opened.st_mode ? open_unnamed(plain, file, memory, err) : GPC_OK;
    if (codec->may_be_plain) GPC_TRY(starts_like(file, codec, &matches, err));
    return matches ? codec->open(plain, file, memory, err) : GPC_OK;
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
