/* Neighbours on their way from a GPU to outputs that hold only 32-bit ids or distances. Narrowing them on the device
 * spares the bus and the host up to three quarters of the bytes. The host then never sees a float64 distance, so the
 * device also makes the summary and takes the histogram's samples. */
#pragma once

#include "core/summary.h"
#include "gpucomp.h"

enum { GPC_NARROWING_SUMMARIES = 128 };

/* One transfer. All but `from` lie in a staging buffer. */
typedef struct gpc_narrowing {
    const gpc_neighbour *from;
    uint32_t count;
    uint32_t *ids;          /* Or NULL. */
    float *distances;       /* Or NULL. */
    gpc_summary *summaries; /* GPC_NARROWING_SUMMARIES parts, which together cover every neighbour once. */
    gpc_neighbour *samples; /* Copies of the neighbours from `first_sample` on, `sample_step` apart. */
    uint64_t first_sample, sample_step;
    uint32_t sample_count;
} gpc_narrowing;

/* Narrows one neighbour, and takes the sample of the same number if there is one. */
GPC_INLINE void gpc_narrow(const gpc_narrowing *n, uint32_t item, gpc_summary *summary) {
    gpc_neighbour found = n->from[item];
    if (n->ids) n->ids[item] = (uint32_t)found.ref;
    if (n->distances) n->distances[item] = (float)found.distance;
    if (found.ref >= 0) gpc_summary_take(summary, found.distance);
    if (item < n->sample_count) n->samples[item] = n->from[n->first_sample + item * n->sample_step];
}
