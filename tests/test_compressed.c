/* Zstandard in and out, inputs that stream, and convert. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <zstd.h>

TestSuite(compressed, .init = set_up, .fini = tear_down);

/* As the zstd program does it: no seek table. With `frames` of 2, as if two files were joined. */
static void compress_file(const char *from, const char *to, size_t frames, bool with_size) {
    size_t size, done = 0, compressed_size = 0;
    char *plain = load(from, &size), *compressed = must_allocate(ZSTD_compressBound(size) + 100);
    ZSTD_CCtx *encoder = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(encoder, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(encoder, ZSTD_c_windowLog, 17);
    ZSTD_CCtx_setParameter(encoder, ZSTD_c_contentSizeFlag, with_size);
    for (size_t part; frames; frames--, done += part) {
        part = (size - done) / frames;
        compressed_size +=
            ZSTD_compress2(encoder, compressed + compressed_size, ZSTD_compressBound(part), plain + done, part);
    }
    save(to, compressed, compressed_size);
    ZSTD_freeCCtx(encoder);
    free(plain);
    free(compressed);
}

Test(compressed, outputs_decompress_to_the_plain_file_whatever_the_tiling) {
    succeed(new_job("gen normal --rows 1e5 -o a.npy -o a.npy.zst"));
    succeed(new_job("gen normal --rows 1e5 --memory 8M --threads 1 -o b.npy.zst"));
    expect_same_files("a.npy.zst", "b.npy.zst");
    size_t size, compressed_size;
    char *plain = load("a.npy", &size), *compressed = load("a.npy.zst", &compressed_size),
         *restored = must_allocate(size);
    cr_expect(ZSTD_decompress(restored, size, compressed, compressed_size) == size &&
              memcmp(restored, plain, size) == 0);
    cr_expect(memcmp(compressed + compressed_size - 9, "\3\0\0\0\x80\xB1\xEA\x92\x8F", 9) == 0,
              "three frames, with checksums");
    free(plain);
    free(compressed);
    free(restored);
    refuse(new_job("knn a.npy --self -o o.gt.zst"), "cannot be compressed");
}

Test(compressed, every_kind_of_input_gives_the_plain_result) {
    const char *const formats[] = {"npy", "fvecs", "csv"};
    succeed(new_job("gen normal --rows 40 -o few.npy"));
    for (size_t i = 0; i < 4 * GPC_COUNT(formats); i++) {
        char plain[32], compressed[32];
        snprintf(plain, sizeof plain, "a.%s", formats[i / 4]);
        snprintf(compressed, sizeof compressed, "a.%s.zst", formats[i / 4]);
        succeed(new_job("gen normal --rows 60000 -o right.fbin -o %s -o %s", plain, compressed));
        if (i % 4) compress_file(plain, compressed, i % 4 == 3 ? 2 : 1, i % 4 != 1);
        const char *const searches[] = {"few.npy %s --ref-tile 7000", "%s few.npy --obs-tile 7000",
                                        "few.npy %s --ref-tile 25000 --obs-tile 15"};
        for (size_t q = 0; q < GPC_COUNT(searches); q++) {
            char right[64], found[64];
            snprintf(right, sizeof right, searches[q], "right.fbin");
            snprintf(found, sizeof found, searches[q], compressed);
            succeed(new_job("knn %s -o right.npy", right));
            succeed(new_job("knn %s --streams 3 --threads 3 --memory %s -o found.npy", found, i % 4 ? "12M" : "64M"));
            expect_same_files("right.npy", "found.npy");
        }
    }
}

Test(compressed, one_pass_needs_no_scratch) {
    succeed(new_job("gen normal --rows 40 -o few.npy"));
    succeed(new_job("gen normal --rows 60000 -o a.csv -o a.npy"));
    compress_file("a.npy", "a.npy.zst", 1, true);
    for (int text = 0; text < 2; text++) {
        const char *name = text ? "a.csv" : "a.npy.zst";
        succeed(new_job("knn %s few.npy --memory 8M --scratch absent -o o.npy", name));
        succeed(new_job("knn few.npy %s --memory 8M --ref-tile 9999 --scratch absent -o o.npy", name));
        refuse(new_job("knn %s --self --memory 8M --scratch absent -o o.npy", name),
               "absent: cannot make a temporary file");
    }
}

Test(compressed, damage_anywhere_is_refused) {
    succeed(new_job("gen uniform --rows 300 --dtype u8 -o a.u8bin -o seekable.u8bin.zst"));
    compress_file("a.u8bin", "plain.u8bin.zst", 1, true);
    for (int seekable = 0; seekable < 2; seekable++) {
        size_t size;
        char *bytes = load(seekable ? "seekable.u8bin.zst" : "plain.u8bin.zst", &size);
        for (size_t place = 0; place < size; place += place < 20 || place + 45 > size ? 1 : 97) {
            for (int cut = 0; cut < 2; cut++) {
                bytes[place] ^= 4;
                save("b.u8bin.zst", bytes, cut ? place : size);
                bytes[place] ^= 4;
                const outcome *result = finish(new_job("knn a.u8bin b.u8bin.zst -k 2 -o found.npy"));
                if (result->status != GPC_OK) {
                    cr_assert(result->status == GPC_EINPUT && strstr(result->message.text, "b.u8bin.zst"), "%s",
                              result->message.text);
                    continue;
                }
                /* Some bits of a header mean nothing, and the frames are whole without their table. */
                succeed(new_job("convert b.u8bin.zst b.u8bin"));
                expect_same_files("a.u8bin", "b.u8bin");
            }
        }
        free(bytes);
    }
}

static void expect_converted(const char *text, const char *way, const char *flags, const char *wanted) {
    save_text("in.csv", text);
    succeed(new_job("convert in.csv %s %s", way, flags));
    succeed(new_job("convert %s out.csv", way));
    expect_text("out.csv", wanted);
}

Test(compressed, convert_keeps_values_or_says_why_not) {
    expect_converted("x;y\n0,1;nan\n-inf;1e300\n", "a.bin.zst", "", "0.1,nan\n-inf,1e+300\n");
    expect_converted("0,255\n7,1\n", "a.bvecs", "--columns 2,1", "255,0\n1,7\n");
    expect_converted("0.1\n", "a.fbin", "--dtype f32", "0.10000000149011612\n");
    expect_converted("2.5\n-127.6\n", "a.npy", "--dtype i8", "2\n-128\n");
    /* The first would round to 2048 by way of float32. */
    expect_converted("2049.00000001\n2049\n65519\n1e-9\n", "a.npy", "--dtype f16", "2050\n2048\n65504\n0\n");
    save_text("in.csv", "1\n0.1\n");
    refuse(new_job("convert in.csv a.fvecs"), "row 1: f32 cannot hold 0.10000000000000001 exactly; give --dtype f32");
    save_text("in.csv", "1\n2\n256\n");
    refuse(new_job("convert in.csv a.u8bin --dtype u8"), "row 2: u8 cannot hold 256; choose a wider type");
    save_text("in.csv", "1e39\n");
    refuse(new_job("convert in.csv a.fbin --dtype f32"), "choose a wider type");
    refuse(new_job("convert in.csv in.csv"), "also the input");
    save("a.raw", (int16_t[]){-3, 4}, 4);
    succeed(new_job("convert a.raw b.bin --dim 1 --in-dtype i16"));
    save("right.bin", (uint32_t[]){2, 1, gpc_float_bits(-3), gpc_float_bits(4)}, 16);
    expect_same_files("b.bin", "right.bin");
}
