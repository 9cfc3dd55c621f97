#include "support.h"

#include <pthread.h>

TestSuite(index, .init = set_up, .fini = tear_down);

static gpc_index *must_index(gpc_job *job) {
    gpc_index *index;
    cr_assert_eq(gpc_index_new(job, &index), GPC_OK, "%s", gpc_job_message(job));
    return index;
}

/* A query of obs.npy, with pairs of an option's name and its value that end in NULL. */
static gpc_job *new_query(gpc_index *index, const char *command, const char *const *options) {
    gpc_job *job;
    cr_assert_eq(gpc_index_new_query(index, command, &job), GPC_OK);
    for (; *options; options += 2) cr_assert_eq(gpc_job_set(job, options[0], options[1]), GPC_OK);
    cr_assert_eq(gpc_job_add_operand(job, "obs.npy"), GPC_OK);
    return job;
}

static void queries_give_the_bytes_of_plain_searches(const char *device) {
    static const struct {
        const char *rows, *metric, *method, *radius;
    } cases[] = {{"uniform --dim 3", "l2", "tree", "0.05"}, {"sphere", "haversine", "auto", "300"},
                 {"normal --dim 12", "l1", "tree", "7"},    {"normal --dim 40", "cosine", "screen", "0.5"},
                 {"normal --dim 40", "l2", "scan", "6.5"},  {"uniform --dim 16 --dtype u8", "hamming", "screen", "45"}};
    static const char *const ks[] = {"1", "7", "200"};
    for (size_t c = 0; c < GPC_COUNT(cases); c++) {
        const char *metric = cases[c].metric;
        succeed(new_job("gen %s --rows 150 -o obs.npy", cases[c].rows));
        succeed(new_job("gen %s --rows %s --seed 1 -o ref.npy", cases[c].rows, *device == 'g' ? "40000" : "5000"));
        gpc_index *index =
            must_index(new_job("knn ref.npy --metric %s --method %s --device %s", metric, cases[c].method, device));
        for (size_t i = 0; i < GPC_COUNT(ks); i++) {
            succeed(new_query(index, "knn", (const char *[]){"k", ks[i], "output", "kept.npy", NULL}));
            succeed(new_job("knn obs.npy ref.npy -k %s --metric %s --method scan --device cpu -o plain.npy", ks[i],
                            metric));
            expect_same_files("kept.npy", "plain.npy");
        }
        succeed(new_query(index, "radius",
                          (const char *[]){"radius", cases[c].radius, "obs-tile", "64", "output", "kept.npy", NULL}));
        succeed(new_job("radius obs.npy ref.npy -r %s --metric %s --method scan --device cpu -o plain.npy",
                        cases[c].radius, metric));
        expect_same_files("kept.npy", "plain.npy");
        gpc_index_free(index);
    }
}

ON_BOTH_DEVICES(queries_give_the_bytes_of_plain_searches)

static void named_groups_are_shared_with_queries(const char *device) {
    save_text("ref.csv", "x,g\n0,a\n1,b\n2,a\n3,7\n");
    save_text("obs.csv", "x,g\n1,a\n0,7\n0,new\n");
    gpc_index *index = must_index(new_job("knn ref.csv --group g --device %s", device));
    gpc_job *job;
    cr_assert_eq(gpc_index_new_query(index, "knn", &job), GPC_OK);
    gpc_job_add_operand(job, "obs.csv");
    gpc_job_set(job, "output", "o.csv");
    succeed(job);
    expect_text("o.csv", "obs,rank,ref,distance\n0,1,0,1\n1,1,3,3\n");
    gpc_index_free(index);
}

ON_BOTH_DEVICES(named_groups_are_shared_with_queries)

enum { THREADS = 4, LINE_ROWS = 5000, QUERIES = 50 };

/* REF's row i is the number i. It gives its argument if every answer was right. */
static void *ask_often(void *index) {
    bool is_right = true;
    for (int i = 0; i < QUERIES; i++) {
        double obs = 17 * i + 0.25;
        gpc_neighbour found = {0};
        gpc_job *job;
        is_right &= gpc_index_new_query(index, "knn", &job) == GPC_OK &&
                    gpc_job_add_array(job, &obs, "f64", 1, 1) == GPC_OK &&
                    gpc_job_set_output_array(job, &found, sizeof found) == GPC_OK && gpc_job_run(job) == GPC_OK &&
                    found.ref == 17 * (int64_t)i && found.distance == 0.25;
        gpc_job_free(job);
    }
    return is_right ? index : NULL;
}

static void threads_ask_an_index_that_owns_its_rows(const char *device) {
    float *line = must_allocate(LINE_ROWS * sizeof *line);
    for (int i = 0; i < LINE_ROWS; i++) line[i] = (float)i;
    gpc_job *job = new_job("knn --device %s", device);
    gpc_job_add_array(job, line, "f32", LINE_ROWS, 1);
    gpc_index *index = must_index(job);
    free(line);
    cr_expect_eq(gpc_index_describe(index)->rows, LINE_ROWS);
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) cr_assert_eq(pthread_create(&threads[i], NULL, ask_often, index), 0);
    for (size_t i = 0; i < THREADS; i++) {
        void *result;
        pthread_join(threads[i], &result);
        cr_expect_eq(result, index);
    }
    gpc_index_free(index);
}

ON_BOTH_DEVICES(threads_ask_an_index_that_owns_its_rows)

Test(index, a_failure_leaves_the_job_with_its_message) {
    static const struct {
        const char *line, *words;
        gpc_status status;
    } cases[] = {{"knn ref.npy --memory 4M", "does not fit", GPC_ENOMEM},
                 {"knn ref.npy ref.npy", "only operand", GPC_EINPUT},
                 {"knn ref.npy --self", "--self cannot", GPC_EINPUT},
                 {"knn ref.npy --metric haversine", "--ref-columns", GPC_EINPUT},
                 {"knn ref.npy --ref-group 1 --ref-group-file ref.npy", "only one of the two", GPC_EINPUT},
                 {"knn bad.csv", "line 2", GPC_EINPUT}};
    succeed(new_job("gen uniform --rows 2e5 -o ref.npy"));
    save_text("bad.csv", "1,2\n3,nan\n");
    for (size_t c = 0; c < GPC_COUNT(cases); c++) {
        gpc_job *job = new_job("%s", cases[c].line);
        gpc_index *index;
        cr_expect_eq(gpc_index_new(job, &index), cases[c].status, "%s", cases[c].line);
        cr_expect(!index && strstr(gpc_job_message(job), cases[c].words), "%s", gpc_job_message(job));
        gpc_job_free(job);
    }
}

static int read_text(void *text, uint64_t offset, void *to, size_t bytes) {
    if (text) memcpy(to, (const char *)text + offset, bytes);
    return !text;
}

Test(index, ref_may_be_a_reader_or_listed_files) {
    static char text[] = "x,y\n0,0\n3,4\n";
    save_text("obs.csv", "y,x\n4,3\n");
    save_text("b.csv", "x,y\n0,0\n");
    save_text("a.csv", "x,y\n3,4\n");
    for (int way = 0; way < 3; way++) {
        save_text("o.csv", "older");
        gpc_job *job = new_job("knn obs.csv -o o.csv");
        cr_assert_eq(way ? gpc_job_add_reader(job, "csv", strlen(text), read_text, way == 1 ? text : NULL)
                         : gpc_job_add_files(job, (const char *[]){"b.csv", "a.csv"}, 2),
                     GPC_OK);
        cr_expect_eq(finish(job)->status, way == 2 ? GPC_EIO : GPC_OK);
        expect_text("o.csv", way == 2 ? "older" : "obs,rank,ref,distance\n0,1,1,0\n");
    }
}
