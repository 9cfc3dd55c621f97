/* One search of the selftest: its random inputs, the reference's answer, and a comparison with that. */
#pragma once

#include "commands/job.h"
#include "selftest/reference.h"

/* What to search. */
typedef struct gpc_case_shape {
    const char *name;
    const char *kind; /* As gen takes it. */
    gpc_dtype dtype;
    uint32_t columns;
    gpc_metric metric;
    uint32_t k;
    unsigned methods; /* A bit for each that serves it. */
    bool in_box, in_groups;
} gpc_case_shape;

/* How to search it. */
typedef struct gpc_case_way {
    const char *name;
    int method;
    gpc_int8_use int8_use;
    bool portable_kernels;
} gpc_case_way;

/* It starts as zeros, but for its first three fields. */
typedef struct gpc_test_case {
    const gpc_job *parent;
    gpc_context *context; /* The selftest's own, since a way changes it. */
    const gpc_case_shape *shape;

    gpc_plain_array rows[2]; /* By side. */
    gpc_pair_rules rules;
    uint32_t checked_rows; /* The first of OBS, for which `expected` has lists. */
    gpc_neighbour *expected;
} gpc_test_case;

/* Makes the inputs, and asks the reference. The case must be freed, also after a failure. */
gpc_status gpc_test_case_prepare(gpc_test_case *test_case, uint32_t obs_rows, uint32_t ref_rows, uint32_t checked_rows,
                                 gpc_error *err);

/* Runs knn, and fails unless it gives the reference's bytes. `seconds` gets the kernels' time, or on the CPU the
 * search's. */
gpc_status gpc_test_case_knn(const gpc_test_case *test_case, int device, const gpc_case_way *way, double *seconds,
                             gpc_error *err);

/* The same for radius, with the largest distance whose pairs are all on the reference's lists. All rows must be
 * checked. */
gpc_status gpc_test_case_radius(const gpc_test_case *test_case, int device, const gpc_case_way *way, gpc_error *err);

/* Frees its arrays. */
void gpc_test_case_free(gpc_test_case *test_case);
