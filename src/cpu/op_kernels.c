/* The inner loops of random values, paths, image filters and tile ops. Like kernels.c, this is compiled once for each
 * instruction set. */
#include "cpu/kernels.h"

enum { BATCH = 256 };

/* Philox4x32-10 (Salmon and others, 2011), with the key and counter laid out as cuRAND has them. */
GPC_INLINE void philox(uint64_t seed, uint64_t subsequence, uint64_t block, uint32_t words[4]) {
    uint32_t a = (uint32_t)block, b = (uint32_t)(block >> 32), c = (uint32_t)subsequence,
             d = (uint32_t)(subsequence >> 32);
    GPC_UNROLL
    for (uint32_t round = 0; round < 10; round++) {
        uint64_t from_a = (uint64_t)a * 0xD2511F53U, from_c = (uint64_t)c * 0xCD9E8D57U;
        a = (uint32_t)(from_c >> 32) ^ b ^ ((uint32_t)seed + round * 0x9E3779B9U);
        c = (uint32_t)(from_a >> 32) ^ d ^ ((uint32_t)(seed >> 32) + round * 0xBB67AE85U);
        b = (uint32_t)from_c;
        d = (uint32_t)from_a;
    }
    words[0] = a;
    words[1] = b;
    words[2] = c;
    words[3] = d;
}

static void generate(const gpc_random_params *params, uint64_t first, size_t count, void *values) {
    uint32_t in_block = gpc_values_in_block(params->dtype), words[BATCH][4];
    for (uint64_t block = first / in_block, end = gpc_ceil_div(first + count, in_block); block < end; block += BATCH) {
        size_t blocks = gpc_min(end - block, BATCH);
        for (size_t i = 0; i < blocks; i++) philox(params->seed, 0, block + i, words[i]);
        for (size_t i = 0; i < blocks; i++) gpc_random_store(params, block + i, words[i], first, count, values);
    }
}

/* Draws for the steps after `done`, and returns for how many. */
static uint32_t draw_normals(const gpc_brownian_chunk *s, const gpc_particle *w, uint32_t done, double normals[BATCH]) {
    uint32_t count = (uint32_t)gpc_min(w->moves - done, BATCH), in_block = gpc_values_in_block(s->dtype),
             words[BATCH / 2][4];
    uint64_t first = (s->steps_before + done) / in_block, blocks = gpc_ceil_div(count, in_block);
    for (size_t i = 0; i < blocks; i++) philox(s->seed, w->subsequence, first + i, words[i]);
    if (s->dtype == GPC_F64)
        for (size_t i = 0; i < blocks; i++) gpc_block_normals(GPC_F64, words[i], normals + 2 * i);
    else
        for (size_t i = 0; i < blocks; i++) gpc_block_normals(GPC_F32, words[i], normals + 4 * i);
    return count;
}

static void find_absorption(const gpc_brownian_chunk *s, size_t index, double normals[BATCH]) {
    gpc_particle w = gpc_particle_begin(s, index);
    uint32_t done = 0;
    bool met = fabs(w.position) >= s->half_box;
    while (!met && done < w.moves)
        for (uint32_t i = 0, count = draw_normals(s, &w, done, normals); i < count && !met; i++, done++)
            met = gpc_absorption_step(&w, s, normals[i]);
    if (met) s->absorbed_at[index / s->columns] = gpc_min(s->absorbed_at[index / s->columns], s->steps_before + done);
}

static void brownian_chunk(const gpc_brownian_chunk *asked, size_t particle) {
    const gpc_brownian_chunk s = *asked;
    double normals[BATCH] = {0};
    size_t first = particle * s.columns;
    if (!s.steps_before) s.absorbed_at[particle] = GPC_NOT_ABSORBED;
    for (size_t index = first; s.boundary == GPC_STICKY && index < first + s.columns; index++)
        find_absorption(&s, index, normals);
    for (size_t index = first; index < first + s.columns; index++) {
        gpc_particle w = gpc_particle_begin(&s, index);
        for (uint32_t done = 0; done < w.moves;)
            for (uint32_t i = 0, count = draw_normals(&s, &w, done, normals); i < count; i++)
                gpc_particle_step(&w, &s, ++done, normals[i]);
        gpc_particle_end(&w, &s, index);
    }
}

GPC_INLINE void filter_as(const gpc_image_filter *f, int size, gpc_dtype dtype, gpc_dtype weight_dtype, size_t begin,
                          size_t end) {
    size_t filter_bytes = (size_t)size * (size_t)size * gpc_dtype_size(weight_dtype);
    uint32_t row = (uint32_t)(begin / f->width), column = (uint32_t)(begin % f->width);
    for (size_t pixel = begin; pixel < end; pixel++) {
        const char *weights = (const char *)f->weights + pixel * filter_bytes;
        gpc_image_filter_store(f, dtype, pixel,
                               gpc_image_filter_sum(f, size, dtype, weight_dtype, weights, row, column));
        if (++column == f->width) column = 0, row++;
    }
}

static void filter(const gpc_image_filter *asked, size_t begin, size_t end) {
    const gpc_image_filter f = *asked;
#define FILTER(side, type, weight_type)                                                                                \
    filter_as(&f, (side) ? (side) : (int)f.size, type,                                                                 \
              (int)(weight_type) == GPC_UNSET ? f.weight_dtype : (gpc_dtype)(weight_type), begin, end)
    GPC_WITH_IMAGE_FILTER_SHAPE(&f, FILTER);
}

/* Each loop works on its own copy of the op, which the compiler then knows that no store can change. */
#define POINT_LOOP(id, name)                                                                                           \
    GPC_INLINE void name##_items(gpc_op_##name op, uint32_t begin, uint32_t end, int columns) {                        \
        for (uint32_t item = begin; item < end; item++) gpc_do_##name(&op, item, columns);                             \
    }
GPC_POINT_OPS(POINT_LOOP)

#define PLAIN_LOOP(id, name)                                                                                           \
    static void name##_items(gpc_op_##name op, uint32_t begin, uint32_t end) {                                         \
        for (uint32_t item = begin; item < end; item++) gpc_do_##name(&op, item);                                      \
    }
GPC_PLAIN_OPS(PLAIN_LOOP)

/* Most points have 2 or 3 columns, so those counts are constants. */
#define POINT_CASE(id, name)                                                                                           \
    case GPC_OP_##id:                                                                                                  \
        if (op->name.points.columns == 2)                                                                              \
            name##_items(op->name, begin, end, 2);                                                                     \
        else if (op->name.points.columns == 3)                                                                         \
            name##_items(op->name, begin, end, 3);                                                                     \
        else                                                                                                           \
            name##_items(op->name, begin, end, (int)gpc_clamp(op->name.points.columns, 1, GPC_NARROW_COLUMNS));        \
        break;
#define PLAIN_CASE(id, name)                                                                                           \
    case GPC_OP_##id: name##_items(op->name, begin, end); break;

static void tile_op(const gpc_tile_op *op, uint32_t begin, uint32_t end) {
    switch (op->id) {
        GPC_POINT_OPS(POINT_CASE)
        GPC_PLAIN_OPS(PLAIN_CASE)
    }
}

const gpc_op_kernels GPC_OP_KERNELS = {generate, brownian_chunk, filter, tile_op};
