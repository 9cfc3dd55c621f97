/* Checkpoints that earlier programs wrote must resume. Each folder of tests/released/checkpoints holds what a killed
 * run left behind. Release 0.1.0 wrote those of version 1. */
#include "support.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>
#include <zstd.h>

TestSuite(released, .init = set_up, .fini = tear_down);

/* The start of the file, as docs/checkpoints.md gives it. The stem and the identity follow. */
typedef struct header {
    char magic[16];
    uint64_t version, stem_bytes, identity_bytes, progress[9]; /* Before version 3, the last is not there. */
} header;

/* Copies a line of the identity. An input's line gets the times of the file that the test has made. */
static void renew_line(FILE *to, const char *line) {
    bool has_times = strchr(line, '.'), obs = strncmp(line, "OBS: ", 5) == 0, ref = strncmp(line, "REF: ", 5) == 0;
    struct stat file;
    if (!has_times || !(obs || ref)) {
        fprintf(to, "%s\n", line);
        return;
    }
    cr_assert_eq(stat(obs ? "a.npy" : "b.npy", &file), 0);
    fprintf(to, "%.*s %ld.%09ld %ld.%09ld\n", 5 + (int)strcspn(line + 5, " "), line, file.st_mtim.tv_sec,
            file.st_mtim.tv_nsec, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
}

/* Rewrites what ties a checkpoint to its machine: the scratch folder, the inputs' times, and so the final hash. */
static void adopt_checkpoint(const char *name) {
    size_t size, new_size;
    char *old = load(name, &size), *bytes, *folder = getcwd(NULL, 0);
    header head;
    memcpy(&head, old, sizeof head);
    size_t head_bytes = sizeof head - (head.version < 3 ? sizeof(uint64_t) : 0);
    char *stem = strndup(old + head_bytes, head.stem_bytes);
    char *identity = strndup(old + head_bytes + head.stem_bytes, head.identity_bytes);
    size_t rest = head_bytes + head.stem_bytes + head.identity_bytes;

    FILE *to = open_memstream(&bytes, &new_size);
    fwrite(&head, head_bytes, 1, to);
    head.stem_bytes = (uint64_t)fprintf(to, "%s%s", folder, strrchr(stem, '/'));
    for (char *line = strtok(identity, "\n"); line; line = strtok(NULL, "\n")) renew_line(to, line);
    head.identity_bytes = (uint64_t)ftell(to) - head_bytes - head.stem_bytes;
    fwrite(old + rest, 1, size - rest, to);
    fclose(to);

    memcpy(bytes, &head, head_bytes);
    uint64_t hash = XXH3_64bits(bytes, new_size - sizeof hash);
    memcpy(bytes + new_size - sizeof hash, &hash, sizeof hash);
    save(name, bytes, new_size);
    free(bytes);
    free(identity);
    free(stem);
    free(folder);
    free(old);
}

/* Decompresses a file, into one whose name may be the same. */
static void decompress(const char *from, const char *to) {
    enum { ROOM = 8 << 20 };
    size_t size;
    char *compressed = load(from, &size), *plain = must_allocate(ROOM);
    size = ZSTD_decompress(plain, ROOM, compressed, size);
    cr_assert_not(ZSTD_isError(size), "%s", from);
    save(to, plain, size);
    free(plain);
    free(compressed);
}

/* The stored files are compressed, since scratch files are mostly holes. */
static void unpack(const char *folder) {
    char pattern[PATH_MAX];
    glob_t stored;
    snprintf(pattern, sizeof pattern, "%s/tests/released/checkpoints/%s/*.zst", GPC_SOURCE_ROOT, folder);
    cr_assert_eq(glob(pattern, 0, NULL, &stored), 0, "%s", pattern);
    for (size_t i = 0; i < stored.gl_pathc; i++) {
        const char *base = strrchr(stored.gl_pathv[i], '/') + 1;
        char *name = strndup(base, strlen(base) - strlen(".zst"));
        decompress(stored.gl_pathv[i], name);
        if (strstr(name, "-checkpoint")) adopt_checkpoint(name);
        free(name);
    }
    globfree(&stored);
}

/* The outputs must be those of an unbroken run. `words` names neither inputs nor outputs; the first output is o.npy. */
static const outcome *resume(const char *folder, int obs_rows, const char *words, const char *second_output) {
    char right[32];
    snprintf(right, sizeof right, "right-%s", second_output);
    succeed(new_job("gen uniform --rows %d --dtype u8 -o a.npy", obs_rows));
    succeed(new_job("gen uniform --rows 400 --dtype u8 --seed 1 -o b.npy"));
    succeed(new_job("%s a.npy b.npy --device cpu -o right.npy -o %s", words, right));
    unpack(folder);
    const outcome *result =
        succeed(new_job("%s a.npy b.npy --device cpu --resume -o o.npy -o %s", words, second_output));
    if (strstr(second_output, ".zst")) {
        decompress(second_output, second_output);
        decompress(right, right);
    }
    expect_same_files("o.npy", "right.npy");
    expect_same_files(second_output, right);
    cr_expect_eq(files_in_folder(), 6, "something was left behind");
    return result;
}

static void expect_resumed(const char *folder, int obs_rows, const char *words, const char *second_output) {
    const outcome *result = resume(folder, obs_rows, words, second_output);
    double fraction = stat_of(result, "resumed_fraction");
    cr_expect(fraction > 0 && fraction < 1, "%s: %g", folder, fraction);
    cr_expect_null(strstr(result->notes.text, "made again"), "%s", result->notes.text);
}

Test(released, rows_written) { expect_resumed("v1-rows", 300, "knn -k 3", "o.gt"); }

Test(released, lists) { expect_resumed("v1-lists", 300, "knn -k 3 --metric ip", "o.csv"); }

Test(released, radius_pairs) { expect_resumed("v1-pairs", 300, "radius -r 20", "o.csv"); }

/* It has a finished frame, a seek table and pending bytes. */
Test(released, a_compressed_output) { expect_resumed("v1-zst", 140000, "radius -r 1 --count", "o.npy.zst"); }

/* Cells of before version 4 are made again, and their files are removed. */
static void expect_cells_made_again(const char *folder) {
    context->always_cells = true;
    const outcome *result = resume(folder, 300, "knn -k 3 --method tree", "o.csv");
    cr_expect_not_null(strstr(result->notes.text, "made again: an older gpucomp"), "%s", result->notes.text);
}

Test(released, cells_being_searched) { expect_cells_made_again("v1-cells-search"); }

Test(released, borders_being_searched) { expect_cells_made_again("v1-cells-borders"); }

Test(released, version_2) { expect_resumed("v2-lists", 300, "knn -k 3 --metric ip", "o.csv"); }

Test(released, version_3_with_an_export) { expect_resumed("v3-export", 300, "knn -k 1", "o.ply"); }

Test(released, version_4_with_cells) {
    context->always_cells = true;
    expect_resumed("v4-cells-borders", 300, "knn -k 3 --method tree --threads 2", "o.csv");
}

Test(released, version_4_with_pairs_in_cells) {
    context->always_cells = true;
    expect_resumed("v4-cells-pairs", 300, "radius -r 20 --method tree --threads 2", "o.csv");
}
