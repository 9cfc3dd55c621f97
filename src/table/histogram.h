/* A small picture of the nearest distances, from a sample of the rows. */
#pragma once

#include "base/strbuf.h"

enum { GPC_HISTOGRAM_SAMPLES = 4096 };

/* It starts as zeros but for `rows` and `k`. */
typedef struct gpc_histogram {
    uint64_t rows, k;
    size_t count;
    double samples[GPC_HISTOGRAM_SAMPLES];
} gpc_histogram;

/* The items from one sample to the next. */
static inline uint64_t gpc_histogram_step(const gpc_histogram *histogram) {
    return gpc_ceil_div(histogram->rows, GPC_HISTOGRAM_SAMPLES) * histogram->k;
}

/* Takes one sample. */
static inline void gpc_histogram_take(gpc_histogram *histogram, gpc_neighbour sample) {
    if (sample.ref >= 0) histogram->samples[histogram->count++] = sample.distance;
}

/* Takes the samples among some items. `first` counts items across the rows. */
void gpc_histogram_add(gpc_histogram *histogram, const gpc_neighbour *items, uint64_t first, size_t count);
/* `other` has seen other rows of the same table. */
void gpc_histogram_merge(gpc_histogram *histogram, const gpc_histogram *other);
/* Draws nothing for a few rows. */
void gpc_histogram_draw(gpc_histogram *histogram, const char *title, gpc_strbuf *out);
