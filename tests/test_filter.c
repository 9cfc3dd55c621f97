/* gpucomp filter, against plain loops. */
#include "late_backend.h"
#include "samples.h"

#include <stdio.h>
#include <stdlib.h>

TestSuite(filter, .init = set_up, .fini = tear_down);

static const char *const boundaries[] = {"zero", "clamp", "reflect", "periodic"};

static double pixel_at(const double *image, long height, long width, long y, long x, size_t boundary) {
    long place[] = {y, x}, counts[] = {height, width};
    for (int axis = 0; axis < 2; axis++) {
        for (long *at = &place[axis], count = counts[axis]; *at < 0 || *at >= count;) {
            if (boundary == 0) return 0;
            if (boundary == 1) *at = *at < 0 ? 0 : count - 1;
            if (boundary == 2) *at = *at < 0 ? -1 - *at : 2 * count - 1 - *at;
            if (boundary == 3) *at += *at < 0 ? count : -count;
        }
    }
    return image[place[0] * width + place[1]];
}

/* Gives float64, or float32 in the same memory. */
static void *filter_by_loops(array image, array filters, long size, size_t boundary, long steps, bool wide) {
    long pixels = (long)image.rows * image.columns, width = image.columns;
    double *now = must_allocate((size_t)pixels * sizeof *now), *next = must_allocate((size_t)pixels * sizeof *now);
    for (long i = 0; i < pixels; i++) now[i] = gpc_value(image.values, image.dtype, (size_t)i);
    for (long step = 0; step < steps; step++) {
        for (long i = 0; i < pixels; i++) {
            double sum = 0;
            for (long j = 0; j < size * size; j++)
                sum = fma(gpc_value(filters.values, filters.dtype,
                                    (size_t)((step * pixels + i) % filters.rows * size * size + j)),
                          pixel_at(now, image.rows, width, i / width + j / size - size / 2,
                                   i % width + j % size - size / 2, boundary),
                          sum);
            next[i] = isnan(sum) ? NAN : (wide ? sum : (float)sum);
        }
        memcpy(now, next, (size_t)pixels * sizeof *now);
    }
    for (long i = 0; i < pixels && !wide; i++) memcpy((float *)now + i, &(float){(float)next[i]}, sizeof(float));
    free(next);
    return now;
}

/* The three caps keep everything on the device, or only the image, or leave bands of a few rows. */
static void bands_leave_no_seam(const char *device) {
    const long sizes[] = {3, 5, 1, 7, 5, 21};
    rng r = {7};
    if (strcmp(device, "cpu") == 0) install_late_backend(context);
    for (uint32_t trial = 0; trial < 48; trial++) {
        long size = sizes[trial % 6], steps = between(&r, 1, 4), sets = between(&r, 1, 2);
        gpc_dtype dtype = trial % 5 < 3 ? GPC_F32 : (gpc_dtype)between(&r, 0, GPC_I32),
                  weight_dtype = trial % 7 < 4 ? GPC_F32 : (gpc_dtype)between(&r, 0, GPC_I32);
        array image = make_rows(&r, EVEN, (gpc_metric_params){0}, dtype, between(&r, 1, size > 9 ? 14 : 90),
                                between(&r, 1, size > 9 ? 14 : 50));
        size_t pixels = (size_t)image.rows * image.columns, boundary = trial / 6 % 4;
        array filters = make_rows(&r, EVEN, (gpc_metric_params){0}, weight_dtype, (uint32_t)(pixels * (size_t)sets),
                                  (uint32_t)(size * size));
        if (dtype == GPC_F32 && trial % 4 == 0) ((float *)image.values)[pixels / 2] = trial % 8 ? -NAN : INFINITY;
        bool wide = dtype == GPC_F64 || dtype == GPC_I32;
        size_t bytes = pixels * (wide ? 8 : 4), line = image.columns * (size_t)(size * size * 8 + 8 * size + 24) + 1024;
        void *wanted = filter_by_loops(image, filters, size, boundary, steps, wide), *found = must_allocate(bytes);
        const size_t caps[] = {GPC_GIB, 2 * bytes + 3 * line, line, 0};
        for (size_t cap = 0; cap < GPC_COUNT(caps); cap++) {
            gpc_job *job = new_job("filter --boundary %s --steps %ld --device %s --device-memory %zu",
                                   boundaries[boundary], steps, caps[cap] ? "gpu" : "cpu", gpc_max(caps[cap], 1));
            gpc_job_add_array(job, image.values, gpc_dtype_names[dtype], image.rows, image.columns);
            gpc_job_add_array(job, filters.values, gpc_dtype_names[weight_dtype], filters.rows, filters.columns);
            gpc_job_set_output_array(job, memset(found, 0, bytes), bytes);
            succeed(job);
            cr_expect_arr_eq(found, wanted, bytes, "trial %u, cap %zu", trial, cap);
        }
        void *const owned[] = {image.values, filters.values, wanted, found};
        for (size_t i = 0; i < GPC_COUNT(owned); i++) free(owned[i]);
    }
}
ON_BOTH_DEVICES(bands_leave_no_seam)

static void save_one_filter(const char *name, const char *shape) {
    char header[128 + 6 * 9] = "\x93NUMPY\x01";
    header[8] = 118;
    snprintf(header + 10, 119, "{'descr': '|u1', 'fortran_order': False, 'shape': %-66s\n", shape);
    for (int i = 0; i < 6 * 9; i++) header[128 + i] = (char)(i % 9 + 1);
    save(name, header, sizeof header);
}

/* The figures are those of scipy.ndimage.correlate, with the modes constant, nearest, reflect and wrap. */
Test(filter, one_filter_everywhere_is_a_correlation) {
    const char *const wanted[] = {"94,154,106\n58,91,58\n", "135,168,195\n180,213,240\n", "135,168,195\n180,213,240\n",
                                  "177,186,177\n132,141,132\n"};
    save_text("a.csv", "1,2,3\n4,5,6\n");
    save_one_filter("f.npy", "(2, 3, 3, 3)}");
    for (size_t i = 0; i < GPC_COUNT(boundaries); i++) {
        succeed(new_job("filter a.csv f.npy --boundary %s -o o.csv", boundaries[i]));
        expect_text("o.csv", wanted[i]);
    }
    save_one_filter("f.npy", "(1, 3, 2, 3, 3)}");
    refuse(new_job("filter a.csv f.npy"), "it is for 3 x 2 pixels, but a.csv has 2 x 3");
    refuse(new_job("knn f.npy --self"), "reshape it");
    refuse(new_job("filter a.csv a.csv"), "a row of weights for each");
    save_text("even.csv", "1,1,1,1\n1,1,1,1\n1,1,1,1\n1,1,1,1\n1,1,1,1\n1,1,1,1\n");
    refuse(new_job("filter a.csv even.csv"), "4 weights make no square with a centre");
}

Test(filter, sets_take_turns_and_pictures_go_both_ways) {
    save("a.pgm", "P5 # two pixels\n2 1\n1000\n\x01\x00\x00\x03", 29);
    save_text("f.csv", "2\n3\n10\n-1\n");
    succeed(new_job("filter a.pgm f.csv -o o.csv"));
    expect_text("o.csv", "5120,-9\n");
    save_text("j.yaml", "jobs:\n- {command: gen, kind: brownian, start: o3.csv, steps: 1, sigma: 0, output: p.csv}\n"
                        "- {command: filter, inputs: [a.pgm, f.csv], steps: 3, output: o3.csv}\n");
    succeed(new_job("run j.yaml"));
    expect_text("p.csv", "10240,-27\n");
    save_text("b.csv", "10,12\n20,13\n");
    succeed(new_job("convert b.csv b.pgm"));
    size_t size;
    char *picture = load("b.pgm", &size);
    cr_expect(size == 15 && memcmp(picture, "P5\n2 2\n255\n\x00\x33\xFF\x4C", 15) == 0);
    free(picture);
}
