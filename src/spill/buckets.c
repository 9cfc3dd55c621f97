/* Records wait in memory, and are sorted by bucket before they are written.
 *
 * With many buckets and little memory, each write would be tiny. A first pass then puts the records in fewer
 * buckets, and a second pass moves them, one group of buckets at a time, to their own. */
#include "spill/buckets.h"

#include "base/system.h"

#include <stdlib.h>

enum {
    MIN_WRITE_BYTES = 2048,
    AMPLE_WRITE_BYTES = 16 << 10,
    AMPLE_MEMORY = 256 << 20, /* a signal must not wait for more to be written */
    TAG_BYTES = sizeof(uint32_t),
    COPY_GRAIN = 4096
};

/* A checkpoint holds this as it lies here. */
typedef struct second_pass {
    uint64_t shift;        /* from a bucket's number to its group's */
    uint64_t group, first; /* the next record that the second pass moves */
} second_pass;

struct gpc_buckets {
    gpc_bucket_file *file, *first_pass; /* the first pass's records end in their bucket's number */
    second_pass second_pass;
    size_t count, record_bytes, capacity, waiting;
    char *records, *sorted; /* NULL until they are needed */
    uint32_t *targets, *indices, *ends;
};

static size_t waiting_bytes(size_t record_bytes) { return 2 * (record_bytes + TAG_BYTES + sizeof(uint32_t)); }

static size_t buffer_bytes(const gpc_buckets *b) {
    return b->capacity * waiting_bytes(b->record_bytes) + b->count * sizeof *b->ends;
}

static gpc_status take_buffers(gpc_buckets *b, gpc_error *err) {
    if (b->records) return GPC_OK;
    b->records = gpc_pages_new(buffer_bytes(b));
    if (!b->records) return GPC_NO_MEMORY(err);
    b->sorted = b->records + b->capacity * (b->record_bytes + TAG_BYTES);
    b->targets = (uint32_t *)(b->sorted + b->capacity * (b->record_bytes + TAG_BYTES));
    b->indices = b->targets + b->capacity;
    b->ends = b->indices + b->capacity;
    return GPC_OK;
}

static void free_buffers(gpc_buckets *b) {
    if (b->records) gpc_pages_free(b->records, buffer_bytes(b));
    b->records = NULL;
}

static gpc_status allocate(gpc_buckets **buckets, gpc_buckets_shape shape, gpc_error *err) {
    *buckets = malloc(sizeof **buckets);
    if (!*buckets) return GPC_NO_MEMORY(err);
    size_t memory = gpc_min(shape.memory, gpc_max(AMPLE_MEMORY, 2 * shape.count * AMPLE_WRITE_BYTES));
    **buckets = (gpc_buckets){.count = shape.count,
                              .record_bytes = shape.record_bytes,
                              .capacity = gpc_clamp(memory / waiting_bytes(shape.record_bytes), 1, INT32_MAX)};
    return GPC_OK;
}

static gpc_bucket_home first_pass_home(gpc_bucket_home home) {
    home.number++;
    return home;
}

gpc_status gpc_buckets_open(gpc_buckets **buckets, gpc_buckets_shape shape, uint64_t usual_records, gpc_error *err) {
    GPC_TRY(allocate(buckets, shape, err));
    gpc_buckets *b = *buckets;
    GPC_TRY(gpc_bucket_file_open(&b->file, shape.home, shape.count, shape.record_bytes, usual_records, err));
    bool tiny_writes = b->capacity * shape.record_bytes / shape.count < MIN_WRITE_BYTES;
    if (!tiny_writes || shape.count <= 64 || shape.count * usual_records <= b->capacity) return GPC_OK;
    b->second_pass.shift = (uint64_t)log2((double)shape.count) / 2;
    return gpc_bucket_file_open(&b->first_pass, first_pass_home(shape.home),
                                gpc_ceil_div(shape.count, 1U << b->second_pass.shift), shape.record_bytes + TAG_BYTES,
                                usual_records << b->second_pass.shift, err);
}

void gpc_buckets_close(gpc_buckets **buckets) {
    if (!*buckets) return;
    free_buffers(*buckets);
    gpc_bucket_file_close(&(*buckets)->file);
    gpc_bucket_file_close(&(*buckets)->first_pass);
    free(*buckets);
    *buckets = NULL;
}

typedef struct sorting {
    const gpc_buckets *b;
    size_t from_bytes, to_bytes; /* of a record in `records`, and in `sorted` */
} sorting;

static void sort_span(void *context, size_t begin, size_t end, unsigned thread) {
    const sorting s = *(const sorting *)context;
    for (size_t i = begin; i < end; i++) {
        char *tag =
            mempcpy(s.b->sorted + s.b->indices[i] * s.to_bytes, s.b->records + i * s.from_bytes, s.b->record_bytes);
        if (s.to_bytes > s.b->record_bytes) memcpy(tag, &s.b->targets[i], TAG_BYTES);
    }
}

static gpc_status write_waiting(gpc_buckets *b, gpc_threads threads, size_t from_bytes, gpc_bucket_file *to,
                                gpc_error *err) {
    uint64_t shift = to->header.record_bytes > b->record_bytes ? b->second_pass.shift : 0;
    uint32_t *ends = memset(b->ends, 0, to->header.count * sizeof *b->ends);
    size_t waiting = b->waiting;
    for (size_t i = 0; i < waiting; i++) ends[b->targets[i] >> shift]++;
    for (uint32_t i = 0, first = 0, count; i < to->header.count; i++, first += count) {
        count = ends[i];
        ends[i] = first;
    }
    for (size_t i = 0; i < waiting; i++) b->indices[i] = ends[b->targets[i] >> shift]++;
    gpc_parallel(threads, waiting, COPY_GRAIN, sort_span, &(sorting){b, from_bytes, to->header.record_bytes});
    b->waiting = 0;
    return gpc_bucket_file_append(to, threads, b->sorted, ends, err);
}

static gpc_status flush(gpc_buckets *b, gpc_threads threads, gpc_error *err) {
    return b->waiting ? write_waiting(b, threads, b->record_bytes, b->first_pass ? b->first_pass : b->file, err)
                      : GPC_OK;
}

gpc_status gpc_buckets_reserve(gpc_buckets *b, gpc_threads threads, size_t count, gpc_bucket_room *room,
                               gpc_error *err) {
    GPC_TRY(take_buffers(b, err));
    if (b->waiting == b->capacity) GPC_TRY(flush(b, threads, err));
    *room = (gpc_bucket_room){b->records + b->waiting * b->record_bytes, b->targets + b->waiting,
                              gpc_min(count, b->capacity - b->waiting)};
    b->waiting += room->count;
    return GPC_OK;
}

static gpc_status run_second_pass(gpc_buckets *b, gpc_threads threads, gpc_error *err) {
    second_pass *next = &b->second_pass;
    size_t tagged_bytes = b->first_pass->header.record_bytes;
    GPC_TRY(take_buffers(b, err));
    b->waiting = gpc_min(b->first_pass->each[next->group].records - next->first, b->capacity);
    GPC_TRY(gpc_bucket_file_read(b->first_pass, next->group, next->first, b->waiting, b->records, err));
    for (size_t i = 0; i < b->waiting; i++)
        memcpy(&b->targets[i], b->records + i * tagged_bytes + b->record_bytes, TAG_BYTES);
    next->first += b->waiting;
    if (next->first == b->first_pass->each[next->group].records) *next = (second_pass){next->shift, next->group + 1};
    return write_waiting(b, threads, tagged_bytes, b->file, err);
}

gpc_status gpc_buckets_seal_some(gpc_buckets *b, gpc_threads threads, uint64_t *left, gpc_error *err) {
    GPC_TRY(flush(b, threads, err));
    if (b->first_pass) GPC_TRY(run_second_pass(b, threads, err));
    *left = b->first_pass ? gpc_bucket_file_records(b->first_pass) - gpc_bucket_file_records(b->file) : 0;
    if (*left) return GPC_OK;
    gpc_bucket_file_close(&b->first_pass);
    free_buffers(b);
    return GPC_OK;
}

uint64_t gpc_bucket_size(const gpc_buckets *b, size_t bucket) { return b->file->each[bucket].records; }

gpc_status gpc_bucket_read(const gpc_buckets *b, size_t bucket, uint64_t first, size_t count, void *to,
                           gpc_error *err) {
    return gpc_bucket_file_read(b->file, bucket, first, count, to, err);
}

gpc_status gpc_buckets_save(gpc_buckets *b, gpc_threads threads, gpc_checkpoint *checkpoint, gpc_error *err) {
    gpc_buckets none = {0};
    if (!b) b = &none;
    GPC_TRY(flush(b, threads, err));
    GPC_TRY(gpc_checkpoint_put(checkpoint, &b->second_pass, sizeof b->second_pass, err));
    GPC_TRY(gpc_bucket_file_save(b->file, checkpoint, err));
    return gpc_bucket_file_save(b->first_pass, checkpoint, err);
}

gpc_status gpc_buckets_restore(gpc_buckets **buckets, gpc_buckets_shape shape, const gpc_callbacks *callbacks,
                               gpc_error *err) {
    GPC_TRY(allocate(buckets, shape, err));
    gpc_buckets *b = *buckets;
    GPC_TRY(gpc_checkpoint_take(shape.home.checkpoint, &b->second_pass, sizeof b->second_pass, err));
    GPC_TRY(gpc_bucket_file_restore(&b->file, shape.home, shape.count, shape.record_bytes, callbacks, err));
    GPC_TRY(gpc_bucket_file_restore(&b->first_pass, first_pass_home(shape.home), shape.count,
                                    shape.record_bytes + TAG_BYTES, callbacks, err));
    if (!b->file) gpc_buckets_close(buckets);
    return GPC_OK;
}
