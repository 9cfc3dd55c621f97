/* Brownian paths. Coordinate c of particle p draws from Philox's subsequence 1 + p * columns + c, and its steps take
 * that stream's normals in order, so no tiling can change them. Positions are float64, and only what is kept is
 * rounded. Changing any of this changes users' files. */
#pragma once

#include "core/boundary.h"
#include "core/random.h"

#define GPC_NOT_ABSORBED UINT64_MAX

/* A range of steps of a range of particles. Steps count from 1, and `steps_before` is a multiple of 4. */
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
    void *paths;                /* The output: `kept` positions for each particle. */
    uint64_t kept, kept_before; /* `kept_before` were written by earlier chunks. */
} gpc_brownian_chunk;

/* One coordinate of one particle, while a chunk moves it. Where walls absorb, an earlier pass finds the step at
 * which any of the particle's coordinates meets a wall. */
typedef struct gpc_particle {
    double position;
    uint64_t subsequence;
    uint32_t moves;     /* The steps that it makes in this chunk: fewer, if it is absorbed. */
    uint32_t next_kept; /* The next step to record. */
    size_t offset;      /* in `paths` */
} gpc_particle;

/* Starts coordinate number `index` of the chunk, counted across its particles. */
GPC_INLINE gpc_particle gpc_particle_begin(const gpc_brownian_chunk *s, size_t index) {
    uint64_t particle = index / s->columns, first_kept = s->steps_before / s->every;
    gpc_particle w;
    w.position = s->from_origin ? 0 : s->positions[index];
    w.subsequence = 1 + s->first_particle * s->columns + index;
    w.moves = s->steps;
    if (s->boundary == GPC_STICKY)
        w.moves = (uint32_t)(gpc_clamp(s->absorbed_at[particle], s->steps_before, s->steps_before + s->steps) -
                             s->steps_before);
    w.next_kept = (uint32_t)gpc_min((first_kept + 1) * s->every - s->steps_before, (uint64_t)s->steps + 1);
    w.offset = (particle * s->kept + first_kept - s->kept_before) * s->columns + index % s->columns;
    return w;
}

/* Applies the boundary to a position outside the box, however far. fmod is exact. */
GPC_INLINE double gpc_back_into_box(gpc_boundary boundary, double half, double position) {
    if (boundary == GPC_STICKY) return copysign(half, position);
    double period = boundary == GPC_REFLECT ? 4 * half : 2 * half, beyond = fabs(position) - half;
    if (beyond >= period) beyond = fmod(beyond, period);
    double inside = boundary == GPC_REFLECT ? fabs(beyond - 2 * half) - half : beyond - half;
    return position < 0 ? -inside : inside;
}

/* Writes the position to the path, and notes which step is recorded next. */
GPC_INLINE void gpc_particle_record(gpc_particle *w, const gpc_brownian_chunk *s) {
    if (s->dtype == GPC_F64) ((double *)s->paths)[w->offset] = w->position;
    if (s->dtype == GPC_F32) ((float *)s->paths)[w->offset] = (float)w->position;
    w->offset += s->columns;
    w->next_kept += (uint32_t)gpc_min(s->every, s->steps);
}

/* Makes one step. `step` counts from 1 within the chunk. */
GPC_INLINE void gpc_particle_step(gpc_particle *w, const gpc_brownian_chunk *s, uint32_t step, double normal) {
    w->position = fma(s->sigma, normal, w->position);
    if (fabs(w->position) > s->half_box) w->position = gpc_back_into_box(s->boundary, s->half_box, w->position);
    if (step == w->next_kept) gpc_particle_record(w, s);
}

/* Fills the rest of an absorbed particle's path, and saves the position for the next chunk. */
GPC_INLINE void gpc_particle_end(gpc_particle *w, const gpc_brownian_chunk *s, size_t index) {
    while (w->next_kept <= s->steps) gpc_particle_record(w, s);
    s->positions[index] = w->position;
}

/* Makes one step of the pass that looks for absorption. Returns whether the position is now at or past a wall. */
GPC_INLINE bool gpc_absorption_step(gpc_particle *w, const gpc_brownian_chunk *s, double normal) {
    w->position = fma(s->sigma, normal, w->position);
    return fabs(w->position) >= s->half_box;
}

/* Turns one Philox block into its four normals, or for float64 its two. */
GPC_INLINE void gpc_block_normals(gpc_dtype dtype, const uint32_t words[4], double *normals) {
    const gpc_random_params params = {.kind = GPC_NORMAL, .dtype = GPC_F64};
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
