/* Brownian paths. Coordinate c of particle p draws from Philox's subsequence 1 + p * columns + c, and its steps take
 * that stream's normals in order, so no tiling can change them. Positions are float64, and only what is kept is
 * rounded. Changing any of this changes users' files. */
#pragma once

#include "core/boundary.h"
#include "core/random.h"

#define GPC_NOT_ABSORBED UINT64_MAX

/* Some steps of some particles. Steps count from 1, and the first of these is a multiple of 4 plus 1. */
typedef struct gpc_brownian_chunk {
    uint64_t seed;
    gpc_dtype dtype;
    gpc_boundary boundary;
    double sigma, half_box;
    uint32_t columns;
    uint64_t every;

    uint64_t first_particle, steps_before;
    uint32_t particles, steps;
    bool from_origin; /* `positions` holds nothing yet */
    double *positions;
    uint64_t *absorbed_at;      /* for each particle; set anew if no steps came before */
    void *paths;                /* `kept` positions for each particle, */
    uint64_t kept, kept_before; /* from this one of its whole path */
} gpc_brownian_chunk;

/* One coordinate on its way. Where walls absorb, scouts go first, to find the step at which any coordinate of a
 * particle meets one. */
typedef struct gpc_walker {
    double position;
    uint64_t subsequence;
    uint32_t moves;     /* of these steps: fewer, if it is absorbed */
    uint32_t next_kept; /* among them */
    size_t place;       /* in `paths` */
} gpc_walker;

GPC_INLINE gpc_walker gpc_walker_begin(const gpc_brownian_chunk *s, size_t index) {
    uint64_t particle = index / s->columns, first_kept = s->steps_before / s->every;
    gpc_walker w;
    w.position = s->from_origin ? 0 : s->positions[index];
    w.subsequence = 1 + s->first_particle * s->columns + index;
    w.moves = s->steps;
    if (s->boundary == GPC_STICKY)
        w.moves = (uint32_t)(gpc_clamp(s->absorbed_at[particle], s->steps_before, s->steps_before + s->steps) -
                             s->steps_before);
    w.next_kept = (uint32_t)gpc_min((first_kept + 1) * s->every - s->steps_before, (uint64_t)s->steps + 1);
    w.place = (particle * s->kept + first_kept - s->kept_before) * s->columns + index % s->columns;
    return w;
}

/* For a position outside the box, however far. fmod is exact. */
GPC_INLINE double gpc_back_into_box(gpc_boundary boundary, double half, double position) {
    if (boundary == GPC_STICKY) return copysign(half, position);
    double period = boundary == GPC_REFLECT ? 4 * half : 2 * half, beyond = fabs(position) - half;
    if (beyond >= period) beyond = fmod(beyond, period);
    double inside = boundary == GPC_REFLECT ? fabs(beyond - 2 * half) - half : beyond - half;
    return position < 0 ? -inside : inside;
}

GPC_INLINE void gpc_walker_keep(gpc_walker *w, const gpc_brownian_chunk *s) {
    if (s->dtype == GPC_F64) ((double *)s->paths)[w->place] = w->position;
    if (s->dtype == GPC_F32) ((float *)s->paths)[w->place] = (float)w->position;
    w->place += s->columns;
    w->next_kept += (uint32_t)gpc_min(s->every, s->steps);
}

/* `step` is among the stroll's. */
GPC_INLINE void gpc_walker_step(gpc_walker *w, const gpc_brownian_chunk *s, uint32_t step, double normal) {
    w->position = fma(s->sigma, normal, w->position);
    if (fabs(w->position) > s->half_box) w->position = gpc_back_into_box(s->boundary, s->half_box, w->position);
    if (step == w->next_kept) gpc_walker_keep(w, s);
}

GPC_INLINE void gpc_walker_end(gpc_walker *w, const gpc_brownian_chunk *s, size_t index) {
    while (w->next_kept <= s->steps) gpc_walker_keep(w, s);
    s->positions[index] = w->position;
}

/* Says whether it is at a wall, or past one, after the step. */
GPC_INLINE bool gpc_scout_step(gpc_walker *w, const gpc_brownian_chunk *s, double normal) {
    w->position = fma(s->sigma, normal, w->position);
    return fabs(w->position) >= s->half_box;
}

/* A block's four normals, or for float64 its two. */
GPC_INLINE void gpc_block_normals(gpc_dtype dtype, const uint32_t words[4], double *normals) {
    const gpc_random_params params = {GPC_NORMAL, GPC_F64};
    float narrow[4];
    if (dtype == GPC_F64) {
        gpc_random_doubles(&params, words, normals);
        return;
    }
    gpc_normal_floats(words[0], words[1], narrow);
    gpc_normal_floats(words[2], words[3], narrow + 2);
    GPC_UNROLL
    for (int i = 0; i < 4; i++) normals[i] = narrow[i];
}
