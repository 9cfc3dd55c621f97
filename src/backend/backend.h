/* The table of functions that a device fills. The rest of the program sees nothing else of it. */
#pragma once

#include "base/thread_pool.h"
#include "core/admit.h"
#include "core/brownian.h"
#include "core/image_filter.h"
#include "core/narrowing.h"
#include "core/tile_op.h"
#include "plan/plan.h"

GPC_C_BEGIN

typedef struct gpc_backend gpc_backend;
typedef struct gpc_stream gpc_stream;

/* What the work on a stream has found since it was last synchronized. */
typedef struct gpc_counters {
    uint64_t bad_row; /* the lowest invalid row, or GPC_NO_ROW */
    uint64_t exact_pairs;
    bool beyond_radians;  /* some latitude or longitude is too large for radians */
    bool bound_breached;  /* the hardware erred by more than the screen allows, so scan took over */
    uint64_t pairs_found; /* for GPC_PAIRS */
} gpc_counters;

#define GPC_EMPTY_COUNTERS ((gpc_counters){.bad_row = GPC_NO_ROW})

/* Merges `part` into `sum`. */
static inline void gpc_counters_add(gpc_counters *sum, gpc_counters part) {
    sum->bad_row = gpc_min(sum->bad_row, part.bad_row);
    sum->exact_pairs += part.exact_pairs;
    sum->pairs_found += part.pairs_found;
    sum->beyond_radians |= part.beyond_radians;
    sum->bound_breached |= part.bound_breached;
}

/* Splits `count` items of up to three 8-byte words into one array for each word. A NULL array drops its word. */
typedef struct gpc_field_split {
    const void *items;
    size_t count;
    uint32_t words;
    uint64_t *fields[3];
} gpc_field_split;

/* How a stream may use the host. Long work on the host asks `cancelled` now and then. */
typedef struct gpc_host {
    gpc_threads threads;
    bool (*cancelled)(const void *owner); /* or NULL */
    const void *owner;
    bool spins; /* see gpc_pipeline_plan */
} gpc_host;

/* Whether the job has been cancelled. */
static inline bool gpc_host_cancelled(const gpc_host *host) { return host->cancelled && host->cancelled(host->owner); }

/* Work on a stream runs in order, perhaps after the call returns. Its failure shows at the next `await_transfer` or
 * `synchronize`. One thread at a time uses a stream. */
typedef struct gpc_backend_ops {
    const gpc_variant_table *variants;
    void (*close)(gpc_backend *backend);
    gpc_status (*allocate)(gpc_backend *backend, size_t bytes, void **memory, gpc_error *err);
    void (*release)(gpc_backend *backend, void *memory, size_t bytes);
    gpc_status (*open_stream)(gpc_backend *backend, gpc_host host, gpc_stream **stream, gpc_error *err);
    void (*close_stream)(gpc_stream *stream); /* waits for its work first */

    /* All from here to `split_fields` are NULL unless the back end `is_gpu`. `buffer` is the number of the staging
     * buffer that a transfer uses. */
    gpc_status (*allocate_pinned)(gpc_backend *backend, size_t bytes, void **memory, gpc_error *err);
    void (*release_pinned)(gpc_backend *backend, void *memory, size_t bytes);
    void (*upload)(gpc_stream *stream, void *device, const void *host, size_t bytes, int buffer);
    void (*download)(gpc_stream *stream, void *host, const void *device, size_t bytes, int buffer);
    /* The device itself stores the narrowed values, so the buffer must be pinned. */
    void (*download_narrowed)(gpc_stream *stream, const gpc_narrowing *narrowing, int buffer);
    gpc_status (*await_transfer)(gpc_stream *stream, int buffer, gpc_error *err); /* Waits for the buffer's last one. */
    /* Copies to or from a caller's array on the device. It waits for the caller's default stream before and after. */
    gpc_status (*copy)(void *backend, void *to, const void *from, size_t bytes, gpc_error *err);
    /* Writes results into a caller's arrays on the device. */
    void (*split_fields)(gpc_stream *stream, const gpc_field_split *split);

    /* Checks a tile's stored rows and makes its points. Only a tile with no bad row may go further. */
    void (*load)(gpc_stream *stream, const gpc_problem *problem, const gpc_tile *tile);
    /* Builds the index of a loaded REF tile. `variant` is a row of this back end's table. */
    void (*index)(gpc_stream *stream, const gpc_variant *variant, const gpc_problem *problem, const gpc_tile *ref,
                  void *index, void *work);
    /* Searches a pair of tiles, with the variant that built the index. */
    void (*search)(gpc_stream *stream, const gpc_variant *variant, const gpc_tile_pair *tile_pair);
    /* Runs an op of spatial cells or filters. It may have no items. */
    void (*tile_op)(gpc_stream *stream, const gpc_tile_op *op);
    /* Sorts keys with their places. There may be none. */
    void (*sort_keys)(gpc_stream *stream, const gpc_key_sort *sort);
    /* Turns values into their running sum. There may be none. */
    void (*running_sum)(gpc_stream *stream, const gpc_running_sum *sum);
    /* Draws the `count` random values from number `first`. */
    void (*generate)(gpc_stream *stream, const gpc_random_params *params, uint64_t first, size_t count, void *values);
    /* Moves a chunk of particles. */
    void (*brownian_chunk)(gpc_stream *stream, const gpc_brownian_chunk *brownian_chunk);
    /* Filters a band of an image. */
    void (*image_filter)(gpc_stream *stream, const gpc_image_filter *filter);
    /* Waits for the stream's work, and returns and clears its counters. */
    gpc_status (*synchronize)(gpc_stream *stream, gpc_counters *counters, gpc_error *err);

    double (*kernel_seconds)(gpc_backend *backend); /* optional: time in which any kernel ran */
} gpc_backend_ops;

/* A back end's own state follows these fields. */
struct gpc_backend {
    const gpc_backend_ops *ops;
    char name[16];         /* as --device takes it */
    char description[300]; /* the model, or the instruction set */
    uint64_t free_bytes;   /* of a device with its own memory */
    bool is_gpu;           /* It has its own memory, so rows and results need transfers. */
    int capability;        /* See gpc_device_traits. */
    gpc_card_speed speed;
};

GPC_C_END
