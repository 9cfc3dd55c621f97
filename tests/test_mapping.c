/* Mapped inputs: the same results as read ones, and an error where the file goes bad. */
#include "io/mapping.h"
#include "support.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

TestSuite(mapping, .init = set_up, .fini = tear_down);

/* 65,536 rows of a headerless file end with a page, where a read past the last row would fault. */
Test(mapping, gives_the_bytes_of_reading) {
    const char *const searches[] = {"knn a.bin --self -k 3 --dim 3",
                                    "knn b.fbin a.bin --dim 3 --method scan --obs-rows 7:99 --ref-tile 9000",
                                    "knn a.bin b.fbin --dim 3 --metric cosine --obs-tile 5000 --ref-tile 20000",
                                    "radius b.fbin a.bin --dim 3 -r 0.02 --device cpu,cpu",
                                    "knn c.raw d.npy --dim 64 --dtype f16 --ref-tile 1024 -k 5"};
    succeed(new_job("gen uniform --rows 65536 --output-format raw -o a.bin"));
    succeed(new_job("gen uniform --rows 50001 --seed 1 -o b.fbin"));
    succeed(new_job("gen uniform --rows 256 --dim 64 --dtype f16 --seed 2 -o c.raw"));
    succeed(new_job("gen uniform --rows 4000 --dim 64 --seed 3 -o d.npy"));
    for (size_t i = 0; i < GPC_COUNT(searches); i++) {
        const char *device = strstr(searches[i], "--device") ? "" : "--device cpu";
        double read = stat_of(succeed(new_job("%s %s --io read -o read.csv", searches[i], device)), "bytes_read");
        double mapped = stat_of(succeed(new_job("%s %s --io map -o map.csv", searches[i], device)), "bytes_read");
        expect_same_files("read.csv", "map.csv");
        cr_expect_eq(read, mapped, "%s", searches[i]);
    }
}

Test(mapping, is_not_the_default_of_a_library_without_the_handler) {
    gpc_error err;
    gpc_mapping *mapping;
    save_text("a", "text");
    int fd = open("a", O_RDONLY);
    cr_assert_eq(gpc_mapping_open(&mapping, fd, "a", 4, GPC_IO_AUTO, &err), GPC_OK);
    cr_expect_null(mapping);
    close(fd);
}

/* A file that has its size again by the time it is checked is like a disk that failed. */
Test(mapping, a_fault_gives_zeros_and_then_an_error) {
    enum { BYTES = 1 << 20 };
    static char bytes[BYTES];
    gpc_error err;
    gpc_mapping *mapping;
    save("a", memset(bytes, 1, BYTES), BYTES);
    int fd = open("a", O_RDONLY);
    gpc_catch_mapping_faults();
    cr_assert_eq(gpc_mapping_open(&mapping, fd, "a", BYTES, GPC_IO_MAP, &err), GPC_OK);
    cr_assert_eq(gpc_mapping_check(mapping, &err), GPC_OK);

    cr_assert_eq(truncate("a", BYTES - 1), 0);
    cr_expect(gpc_mapping_check(mapping, &err) == GPC_EIO && strstr(err.message, "changed"));
    cr_assert_eq(truncate("a", 100), 0);
    gpc_mapping_copy(mapping, bytes, 0, BYTES);
    cr_expect_eq(bytes[BYTES - 1], 0);
    cr_assert_eq(truncate("a", BYTES), 0);
    cr_expect(gpc_mapping_check(mapping, &err) == GPC_EIO && strstr(err.message, "disk failed"));
    gpc_mapping_close(&mapping);
    close(fd);
}

typedef struct shrinking {
    unsigned microseconds;
    off_t bytes;
} shrinking;

static void *shrink_later(void *asked) {
    const shrinking *s = asked;
    usleep(s->microseconds);
    return truncate("a.fbin", s->bytes) == 0 ? asked : NULL;
}

Test(mapping, a_file_that_shrinks_at_any_moment_gives_the_right_result_or_none) {
    const char *const searches[] = {"knn a.fbin --self", "knn b.fbin a.fbin --ref-tile 30000 --metric cosine",
                                    "radius a.fbin b.fbin -r 0.01 --count"};
    rng r = {1};
    gpc_catch_mapping_faults();
    succeed(new_job("gen uniform --rows 50000 --seed 1 -o b.fbin"));
    for (size_t i = 0; i < 30; i++) {
        const char *search = searches[i % GPC_COUNT(searches)];
        succeed(new_job("gen uniform --rows 100000 -o a.fbin"));
        double seconds = stat_of(succeed(new_job("%s --device cpu --io read -o whole.npy", search)), "seconds");
        shrinking s = {(unsigned)(uniform(&r) * seconds * 1e6), between(&r, 0, 1200000)};
        pthread_t thread;
        cr_assert_eq(pthread_create(&thread, NULL, shrink_later, &s), 0);
        gpc_status status = finish(new_job("%s --device cpu --io map -o out.npy", search))->status;
        pthread_join(thread, NULL);
        if (status == GPC_OK) expect_same_files("whole.npy", "out.npy");
        if (status != GPC_OK) cr_expect((status == GPC_EIO || status == GPC_EINPUT) && !exists("out.npy"));
        unlink("out.npy");
    }
}

Test(mapping, a_shrunken_output_is_left_to_plain_writes) {
    enum { SIZE = 1 << 20 };
    static char bytes[SIZE], found[SIZE];
    int fd = memfd_create("output", 0);
    cr_assert_eq(ftruncate(fd, (off_t)4 * SIZE), 0);
    cr_expect_null(gpc_mapping_for_output(fd, "output", (size_t)4 * SIZE));
    gpc_catch_mapping_faults();
    gpc_mapping *mapping = gpc_mapping_for_output(fd, "output", (size_t)4 * SIZE);
    cr_assert_not_null(mapping);
    for (uint32_t i = 0; i < SIZE; i++) bytes[i] = (char)gpc_scramble(i);
    cr_expect(gpc_mapping_store(mapping, 77, bytes, SIZE));
    cr_assert_eq(pread(fd, found, SIZE, 77), SIZE);
    cr_expect_arr_eq(found, bytes, SIZE);
    cr_expect_not(gpc_mapping_store(mapping, (size_t)3 * SIZE + 1, bytes, SIZE));
    cr_assert_eq(ftruncate(fd, SIZE), 0);
    cr_expect_not(gpc_mapping_store(mapping, (size_t)2 * SIZE, bytes, SIZE));
    cr_expect_not(gpc_mapping_store(mapping, 0, bytes, SIZE));
    gpc_mapping_close(&mapping);
    close(fd);
}
