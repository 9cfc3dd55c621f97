/* Operands and results in memory. The stand-in GPU's memory is the host's, so it can take a test's arrays. */
#include "late_backend.h"
#include "samples.h"

#include <stdlib.h>

TestSuite(memory, .init = set_up, .fini = tear_down);

enum { ROWS = 300, COLUMNS = 3, K = 4 };

static gpc_job *job_on(const char *command, const search_case *p, int gpu) {
    gpc_job *job = new_job("%s", command);
    for (const array *side = &p->obs; side <= &p->ref; side++)
        gpc_job_add_view(job, side->values, "<f4", (uint64_t[]){side->rows, COLUMNS}, (int64_t[]){4L * COLUMNS, 4},
                         gpu);
    return job;
}

Test(memory, arrays_on_a_gpu_pass_the_host_only_where_they_must) {
    const struct {
        const char *command;
        bool direct;
    } cases[] = {{"knn -k 4", true},
                 {"knn -k 4 --obs-tile 70 --ref-tile 50", true},
                 {"knn -k 4 --columns 1-3", false},
                 {"knn -k 4 --device cpu", false},
                 {"knn -k 4 --device gpu,gpu", false}};
    late_backend *late = install_late_backend(context);
    search_case p = make_case(&(rng){1}, GRID, GPC_L2, ROWS, ROWS, COLUMNS, K);
    gpc_neighbour *wanted = solve_by_reference(&p);
    for (size_t i = 0; i < GPC_COUNT(cases); i++) {
        int64_t refs[ROWS * K] = {0};
        double distances[ROWS * K] = {0};
        gpc_job *job = job_on(cases[i].command, &p, 0);
        gpc_job_set_output_field(job, "ref", refs, sizeof refs, 0);
        gpc_job_set_output_field(job, "distance", distances, sizeof distances, 0);
        late->copied_bytes = 0;
        succeed(job);
        cr_expect_eq(!late->copied_bytes, cases[i].direct, "%s", cases[i].command);
        for (size_t cell = 0; cell < GPC_COUNT(refs); cell++)
            cr_assert(refs[cell] == wanted[cell].ref && distances[cell] == wanted[cell].distance);
    }
    free(wanted);
    free_case(&p);
}

Test(memory, pairs_are_collected_or_must_fit) {
    install_late_backend(context);
    search_case p = make_case(&(rng){2}, EVEN, GPC_L2, ROWS, ROWS, COLUMNS, 1);
    gpc_job *job = job_on("radius -r 30 --obs-tile 40", &p, GPC_HOST);
    size_t bytes;
    gpc_job_collect_field(job, NULL);
    cr_assert_eq(gpc_job_run(job), GPC_OK);
    gpc_pair *pairs = gpc_job_take_field(job, NULL, &bytes);
    gpc_job_free(job);
    size_t count = bytes / sizeof *pairs;
    int64_t *refs = must_allocate(count * sizeof *refs);
    cr_assert_gt(count, ROWS);
    for (int gpu = GPC_HOST; gpu <= 0; gpu++) {
        gpc_job_set_output_field(job = job_on("radius -r 30 --obs-tile 40", &p, gpu), "ref", refs, 8 * count - 1, gpu);
        refuse(job, "the result takes at least");
        gpc_job_set_output_field(job = job_on("radius -r 30", &p, gpu), "ref", memset(refs, 0, 8 * count), 8 * count,
                                 gpu);
        cr_expect_eq(stat_of(succeed(job), "\"pairs"), (double)count);
        for (size_t i = 0; i < count; i++) cr_assert_eq(refs[i], pairs[i].ref);
    }
    gpc_job_collect_field(job = job_on("knn", &p, GPC_HOST), "count");
    refuse(job, "no field 'count'");
    free(refs);
    free(pairs);
    free_case(&p);
}

Test(memory, strides_that_cannot_be_read_are_refused) {
    const float values[12] = {0};
    const int64_t strides[][2] = {{-12, 4}, {12, -4}, {0, 4}, {8, 4}, {4, 20}};
    gpc_job *job = new_job("knn");
    for (size_t i = 0; i < GPC_COUNT(strides); i++)
        cr_expect_eq(gpc_job_add_view(job, values, "<f4", (uint64_t[]){4, 3}, strides[i], GPC_HOST), GPC_EINPUT);
    cr_expect_eq(gpc_job_add_view(job, values, "<f4", (uint64_t[]){4, 2}, (int64_t[]){12, 4}, 0), GPC_EINPUT);
    cr_expect_eq(gpc_job_add_view(job, values, "<c8", (uint64_t[]){2, 1}, (int64_t[]){8, 8}, GPC_HOST), GPC_EINPUT);
    gpc_job_free(job);
}

static void parts_merged_by_key_give_the_whole(const char *device) {
    rng r = {3};
    for (uint32_t trial = 0; trial < 30; trial++) {
        uint32_t k = between(&r, 1, 12), cut = between(&r, 1, 19);
        search_case p = make_case(&r, trial % FLAVOUR_COUNT, trial % 2 ? GPC_L2 : GPC_IP, 50, 20, COLUMNS, k);
        gpc_neighbour *wanted = solve_by_reference(&p), lists[2][50 * 12];
        for (uint32_t side = 0; side < 2; side++) {
            search_case part = p;
            part.ref.values = (float *)p.ref.values + (size_t)side * cut * COLUMNS;
            part.ref.rows = side ? 20 - cut : cut;
            gpc_job *job = knn_job(&part, "", lists[side]);
            gpc_job_set(job, "device", device);
            gpc_job_keep_keys(job);
            succeed(job);
        }
        for (size_t i = 0; i < 50UL * k; i++) lists[1][i].ref += lists[1][i].ref < 0 ? 0 : cut;
        for (int times = 0; times < 2; times++) cr_assert_eq(gpc_merge_lists(lists[1], lists[0], 50, k), GPC_OK);
        gpc_job *job = knn_job(&p, "", wanted);
        gpc_job_finish_keys(job, lists[1], 50UL * k);
        gpc_job_free(job);
        cr_expect_eq(first_difference(&p, wanted, lists[1]), 50UL * k);
        free(wanted);
        free_case(&p);
    }
}
ON_BOTH_DEVICES(parts_merged_by_key_give_the_whole)

Test(memory, a_context_may_keep_its_buffers) {
    late_backend *late = install_late_backend(context);
    gpc_context_keep_buffers(context);
    succeed(new_job("gen uniform --rows 500 --device cpu -o a.npy"));
    succeed(new_job("knn a.npy --self --device gpu -o o.npy"));
    size_t kept = late->device_bytes;
    late->grantable = 0;
    succeed(new_job("knn a.npy --self --device gpu -o o.npy"));
    cr_expect(kept > 0 && late->device_bytes == kept);
}
