#include "search/cells/pair_log.h"

#include <stdlib.h>

enum { BLOCK_PAIRS = 1 << 18 };

gpc_status gpc_pair_slices_reserve(gpc_pair_slices *slices, size_t more, gpc_error *err) {
    if (slices->count + more <= slices->capacity) return GPC_OK;
    size_t capacity = gpc_max(slices->count + more, slices->capacity + slices->capacity / 2);
    gpc_pair_slice *each = reallocarray(slices->each, capacity, sizeof *each);
    if (!each) return GPC_NO_MEMORY(err);
    slices->each = each;
    slices->capacity = capacity;
    return GPC_OK;
}

void gpc_pair_log_begin(gpc_pair_log *log, unsigned rank, unsigned ranks) {
    uint64_t end = 0;
    for (size_t i = 0; i < log->slices.count; i++)
        end = gpc_max(end, log->slices.each[i].place + log->slices.each[i].count);
    uint64_t first = (gpc_ceil_div(end, BLOCK_PAIRS) + rank) * BLOCK_PAIRS;
    log->free = (gpc_range){first, first + BLOCK_PAIRS};
    log->ranks = ranks;
}

gpc_range gpc_pair_log_take(gpc_pair_log *log, uint64_t count) {
    pthread_mutex_lock(&log->lock);
    if (!gpc_range_size(log->free)) {
        log->free.end += (uint64_t)log->ranks * BLOCK_PAIRS;
        log->free.first = log->free.end - BLOCK_PAIRS;
    }
    gpc_range taken = {log->free.first, gpc_min(log->free.first + count, log->free.end)};
    log->free.first = taken.end;
    pthread_mutex_unlock(&log->lock);
    return taken;
}

gpc_status gpc_pair_log_add(gpc_pair_log *log, const gpc_pair_slices *slices, gpc_error *err) {
    pthread_mutex_lock(&log->lock);
    gpc_status status = gpc_pair_slices_reserve(&log->slices, slices->count, err);
    for (size_t i = 0; status == GPC_OK && i < slices->count; i++)
        log->slices.each[log->slices.count++] = slices->each[i];
    pthread_mutex_unlock(&log->lock);
    return status;
}

static int compare_slices(const void *a, const void *b) {
    const gpc_pair_slice *x = a, *y = b;
    return x->run != y->run ? (x->run > y->run) - (x->run < y->run) : (x->place > y->place) - (x->place < y->place);
}

void gpc_pair_log_sort(gpc_pair_log *log) {
    if (log->slices.count) qsort(log->slices.each, log->slices.count, sizeof *log->slices.each, compare_slices);
}

static size_t slices_before(const gpc_pair_log *log, uint64_t run) {
    size_t low = 0, high = log->slices.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (log->slices.each[middle].run < run)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

gpc_range gpc_pair_log_find(const gpc_pair_log *log, uint64_t run) {
    return (gpc_range){slices_before(log, run), slices_before(log, run + 1)};
}

void gpc_pair_log_free(gpc_pair_log *log) {
    free(log->slices.each);
    log->slices = (gpc_pair_slices){0};
}
