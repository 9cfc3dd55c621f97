/* Lends runs their memory. Where several share it, each waits until its whole plan fits the limits, so none can hold a
 * part and wait for the rest; and memory that comes back serves the next, with the REF that was prepared in it. */
#pragma once

#include "backend/backend.h"

#include <pthread.h>
#include <xxhash.h>

typedef struct gpc_block gpc_block;

typedef struct gpc_depot {
    uint64_t host_limit, device_limit; /* 0 is none, and for a device most of what is free */
    size_t max_idle;                   /* blocks that it keeps; with 0, each run has its own */

    pthread_mutex_t lock; /* of the rest */
    pthread_cond_t changed;
    gpc_block *blocks; /* the last used first */
    uint64_t loose_bytes, peak_device_bytes;
    size_t leases;
} gpc_depot;

#define GPC_NEW_DEPOT(...)                                                                                             \
    ((gpc_depot){__VA_ARGS__, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER})

/* After the last lease has ended. */
void gpc_depot_close(gpc_depot *depot);
uint64_t gpc_depot_device_limit(const gpc_depot *depot, const gpc_backend *backend);

typedef enum gpc_lent { GPC_LENT_REF, GPC_LENT_DEVICE, GPC_LENT_PINNED } gpc_lent;
enum { GPC_LENT_COUNT = GPC_LENT_PINNED + 1 };

/* The caller fills the first part. */
typedef struct gpc_lease {
    gpc_depot *depot;
    gpc_backend *backend;
    size_t bytes[GPC_LENT_COUNT]; /* each may be 0 */
    uint64_t loose_bytes;         /* of the host's, which the run allocates itself */
    XXH128_hash_t ref_key;        /* of all that decides the prepared REF's bytes */

    bool taken;
    gpc_block *blocks[GPC_LENT_COUNT];
    char *memory[GPC_LENT_COUNT];
} gpc_lease;

/* Gives GPC_ENOMEM when a smaller one might be had. A lease must be ended, even if this fails. */
gpc_status gpc_lease_take(gpc_lease *lease, const gpc_callbacks *callbacks, gpc_error *err);
void gpc_lease_end(gpc_lease *lease);

typedef struct gpc_prepared {
    bool ready, beyond_radians;
} gpc_prepared;

/* Waits while another run prepares the REF. If it is then not ready, the caller prepares it, and calls the second. */
gpc_status gpc_lease_claim_ref(gpc_lease *lease, gpc_prepared *found, const gpc_callbacks *callbacks, gpc_error *err);
void gpc_lease_settle_ref(gpc_lease *lease, gpc_prepared outcome);
