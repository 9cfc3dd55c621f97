#include "search/forest.h"

#include "base/system.h"

enum { SPAN_PAIRS = 1 << 13, SENT_ROWS = 1 << 13 };

gpc_status gpc_forest_init(gpc_forest *forest, uint64_t rows, gpc_error *err) {
    *forest =
        (gpc_forest){gpc_pages_new(gpc_forest_bytes(rows)), rows, PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};
    if (!forest->parents) return GPC_NO_MEMORY(err);
    for (uint64_t row = 0; row < rows; row++) atomic_init(&forest->parents[row], row);
    return GPC_OK;
}

void gpc_forest_free(gpc_forest *forest) { gpc_pages_free((void *)forest->parents, gpc_forest_bytes(forest->rows)); }

static uint64_t parent_of(const gpc_forest *forest, uint64_t row) {
    return atomic_load_explicit(&forest->parents[row], memory_order_relaxed);
}

/* It halves the path on its way. A row that is no root never becomes one, so any ancestor will do as its parent. */
static uint64_t root_of(gpc_forest *forest, uint64_t row) {
    for (uint64_t parent; (parent = parent_of(forest, row)) != row;) {
        uint64_t grandparent = parent_of(forest, parent);
        if (grandparent != parent) atomic_store_explicit(&forest->parents[row], grandparent, memory_order_relaxed);
        row = grandparent;
    }
    return row;
}

/* The higher root goes under the lower, unless another thread has given it a parent first. */
static void join(gpc_forest *forest, uint64_t a, uint64_t b) {
    while ((a = root_of(forest, a)) != (b = root_of(forest, b))) {
        uint64_t higher = gpc_max(a, b);
        if (atomic_compare_exchange_weak(&forest->parents[higher], &higher, gpc_min(a, b))) return;
    }
}

typedef struct joining {
    gpc_forest *forest;
    const gpc_pair *pairs;
} joining;

static void join_span(void *context, size_t begin, size_t end, unsigned thread) {
    const joining *j = context;
    for (size_t i = begin; i < end; i++) join(j->forest, (uint64_t)j->pairs[i].obs, (uint64_t)j->pairs[i].ref);
}

gpc_status gpc_forest_join_pairs(void *context, gpc_threads threads, const void *pairs, size_t count, gpc_error *err) {
    gpc_forest *forest = context;
    pthread_rwlock_rdlock(&forest->lock);
    gpc_parallel(threads, count, SPAN_PAIRS, join_span, &(joining){forest, pairs});
    pthread_rwlock_unlock(&forest->lock);
    return GPC_OK;
}

gpc_status gpc_forest_save(gpc_forest *forest, gpc_checkpoint *checkpoint, gpc_error *err) {
    pthread_rwlock_wrlock(&forest->lock);
    gpc_status status =
        gpc_checkpoint_put(checkpoint, (const void *)forest->parents, gpc_forest_bytes(forest->rows), err);
    pthread_rwlock_unlock(&forest->lock);
    return status;
}

gpc_status gpc_forest_restore(gpc_forest *forest, gpc_checkpoint *checkpoint, gpc_error *err) {
    GPC_TRY(gpc_checkpoint_take(checkpoint, (void *)forest->parents, gpc_forest_bytes(forest->rows), err));
    for (uint64_t row = 0; row < forest->rows; row++)
        if (parent_of(forest, row) > row)
            return GPC_FAIL(err, GPC_EINPUT, "%s: its components are damaged; run without --resume to start again",
                            checkpoint->path);
    return GPC_OK;
}

void gpc_forest_gather(gpc_forest *forest, const gpc_comm *comm) {
    uint64_t parents[SENT_ROWS];
    for (uint64_t first = 0; first < forest->rows; first += SENT_ROWS) {
        size_t count = gpc_min(SENT_ROWS, forest->rows - first);
        for (unsigned rank = 1; rank < comm->count; rank++) {
            for (size_t i = 0; rank == comm->rank && i < count; i++) parents[i] = parent_of(forest, first + i);
            comm->send_to_root(parents, count * sizeof *parents, rank);
            for (size_t i = 0; comm->rank == 0 && i < count; i++)
                if (parents[i] != first + i) join(forest, first + i, parents[i]);
        }
    }
}

/* A parent is a lower row, and so has its root already. */
uint64_t gpc_forest_flatten(gpc_forest *forest) {
    uint64_t roots = 0;
    for (uint64_t row = 0; row < forest->rows; row++) {
        roots += parent_of(forest, row) == row;
        atomic_store_explicit(&forest->parents[row], parent_of(forest, parent_of(forest, row)), memory_order_relaxed);
    }
    return roots;
}
