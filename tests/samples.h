/* Seeded data of the kinds that break searches, and the comparison of a search with the reference. */
#pragma once

#include "reference.h"
#include "support.h"

typedef enum flavour {
    EVEN,
    GRID,        /* many exact ties */
    OFFSET,      /* close points far from the origin */
    CLUSTERS,    /* tight, with exact duplicates */
    OUTLIER,     /* one row far from all others */
    WORST_FIRST, /* each row nearer to the origin than the last */
    IDENTICAL,
    MIXED_SCALES,
    HUGE_VALUES,
    TINY_VALUES,
    FLAVOUR_COUNT
} flavour;

/* Rows that are valid for the measure. The caller frees `values`. */
array make_rows(rng *r, flavour kind, gpc_metric_params metric, gpc_dtype dtype, uint32_t rows, uint32_t columns);

typedef struct search_case {
    array obs, ref; /* obs is not used with `self` */
    gpc_metric_params metric;
    uint32_t k;
    bool self;
    pair_rules rules;
} search_case;

/* Of float32 rows, or of bits. */
search_case make_case(rng *r, flavour kind, gpc_metric metric, uint32_t obs, uint32_t ref, uint32_t columns,
                      uint32_t k);

/* These give a case a random box, groups or tags. */
void add_box(rng *r, search_case *p);
void add_groups(rng *r, search_case *p, gpc_match match, uint32_t groups);
void add_tags(rng *r, search_case *p);
/* Some of the three, as far as the metric allows. */
void add_random_rules(rng *r, search_case *p);

/* The groups and tags go into the job too. */
gpc_job *search_job(const search_case *p, const char *command, const char *flags);
gpc_job *knn_job(const search_case *p, const char *flags, gpc_neighbour *result);
/* The caller frees both results. solve also demands that the screen's check of its own bound found nothing. */
gpc_neighbour *solve(const search_case *p, const char *flags);
gpc_neighbour *solve_by_reference(const search_case *p);
/* The first cell in which two results differ, or the number of cells. */
size_t first_difference(const search_case *p, const gpc_neighbour *a, const gpc_neighbour *b);

void expect_result(const search_case *p, const char *flags, const gpc_neighbour *wanted);
void free_case(search_case *p);
