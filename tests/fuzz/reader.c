/* A libFuzzer target for the parsers of one kind of input, GPC_FUZZED. The first byte picks the options, and the rest
 * is the file. Whatever opens must read alike whole, in parts and after spooling. */
#include "table/input.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAX_BYTES = 1 << 20 };

static const char *const text_names[] = {"in.csv"}, *const npy_names[] = {"in.npy"};
static const char *const bin_names[] = {"in.bin",   "in.fbin", "in.u8bin", "in.raw", "in.fvecs",
                                        "in.bvecs", "in.las",  "in.gt",    "in.pgm"};
static const char *const zstd_names[] = {"in.fbin.zst", "in.csv.zst", "in.npy.zst", "in.fvecs.zst"};
static const char *const ply_names[] = {"in.ply"}, *const safetensors_names[] = {"in.safetensors"};
static const struct {
    const char *const *names;
    size_t count;
} kinds[] = {{text_names, GPC_COUNT(text_names)}, {npy_names, GPC_COUNT(npy_names)},
             {bin_names, GPC_COUNT(bin_names)},   {zstd_names, GPC_COUNT(zstd_names)},
             {ply_names, GPC_COUNT(ply_names)},   {safetensors_names, GPC_COUNT(safetensors_names)}};

static void read_all(gpc_input *reader, const gpc_read_options *options) {
    static char whole[MAX_BYTES], again[MAX_BYTES];
    gpc_error err;
    size_t row_bytes = gpc_input_row_bytes(reader), half = reader->rows / 2;
    if (!reader->rows || reader->rows > MAX_BYTES / row_bytes) return;
    if (gpc_input_read(reader, options->threads, 0, reader->rows, whole, &err) != GPC_OK ||
        gpc_input_verify(reader, &err) != GPC_OK)
        return;
    if (gpc_input_read(reader, options->threads, half, reader->rows - half, again + half * row_bytes, &err) != GPC_OK ||
        gpc_input_spool(reader, options->threads, options->callbacks, &err) != GPC_OK ||
        gpc_input_read(reader, options->threads, 0, half, again, &err) != GPC_OK ||
        memcmp(whole, again, reader->rows * row_bytes) != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const columns[] = {NULL, NULL, "2,1", "x"};
    static const gpc_callbacks nobody;
    static int file = -1;
    if (file < 0) {
        char target[32];
        file = memfd_create("input", 0);
        snprintf(target, sizeof target, "/proc/self/fd/%d", file);
        for (size_t i = 0; i < kinds[GPC_FUZZED].count; i++)
            if ((unlink(kinds[GPC_FUZZED].names[i]), symlink(target, kinds[GPC_FUZZED].names[i])) != 0) abort();
    }
    if (size == 0 || ftruncate(file, 0) != 0 || pwrite(file, data + 1, size - 1, 0) < 0) return 0;
    unsigned choice = data[0];
    gpc_read_options options = {
        .columns = columns[choice >> 6],
        .header = choice % 7 < 5 ? GPC_UNSET : (int)(choice % 7 - 5),
        .hints = {choice % 5, choice & 32 ? (int)(choice % GPC_DTYPE_COUNT) : GPC_UNSET, "gpucomp"},
        .metric = {choice & 16 ? GPC_HAVERSINE : GPC_L2},
        .check_values = size % 3 || size % 4 == 0,
        .accept_grids = size % 12 == 6,
        .accept_ids = size % 12 == 3,
        .prefer_ids = size % 12 == 3,
        .skip_invalid = size % 5 == 0,
        .may_skip = true,
        .labels = {GPC_FUZZED == 0 && size % 7 == 0 ? "1" : NULL},
        .memory = GPC_FUZZED == 0 && choice & 8 ? 512 : 64 * GPC_MIB,
        .threads = {NULL, 1},
        .callbacks = &nobody};
    gpc_input *reader;
    gpc_error err;
    if (gpc_input_open(&reader, kinds[GPC_FUZZED].names[choice % gpc_max(kinds[GPC_FUZZED].count, 1)], &options,
                       &err) == GPC_OK)
        read_all(reader, &options);
    gpc_input_close(&reader);
    return 0;
}
