/* Records of one size, a multiple of 4, dealt into buckets in a scratch file. Each bucket keeps the order in which its
 * records came. */
#pragma once

#include "spill/bucket_file.h"

typedef struct gpc_buckets gpc_buckets;

enum { GPC_BUCKETS_FILES = 2 }; /* of a checkpoint's, from the home's number on */

typedef struct gpc_buckets_shape {
    gpc_bucket_home home;
    size_t count, record_bytes;
    size_t memory; /* for records on their way to the file */
} gpc_buckets_shape;

/* `usual_records` is a guess at one bucket's share. They must be closed, even if this fails. */
gpc_status gpc_buckets_open(gpc_buckets **buckets, gpc_buckets_shape shape, uint64_t usual_records, gpc_error *err);
void gpc_buckets_close(gpc_buckets **buckets);

/* Room that the caller must fill, with as many threads as it likes, before the next call. */
typedef struct gpc_bucket_room {
    char *records;
    uint32_t *buckets; /* where each goes */
    size_t count;      /* from 1 to what was asked for */
} gpc_bucket_room;

gpc_status gpc_buckets_reserve(gpc_buckets *buckets, gpc_threads threads, size_t count, gpc_bucket_room *room,
                               gpc_error *err);
/* Ends the adding, a step at a time, until no records are `left`. That frees its memory, and reading needs it first. */
gpc_status gpc_buckets_seal_some(gpc_buckets *buckets, gpc_threads threads, uint64_t *left, gpc_error *err);

uint64_t gpc_bucket_size(const gpc_buckets *buckets, size_t bucket);
gpc_status gpc_bucket_read(const gpc_buckets *buckets, size_t bucket, uint64_t first, size_t count, void *to,
                           gpc_error *err);

/* As for a gpc_bucket_file. */
gpc_status gpc_buckets_save(gpc_buckets *buckets, gpc_threads threads, gpc_checkpoint *checkpoint, gpc_error *err);
gpc_status gpc_buckets_restore(gpc_buckets **buckets, gpc_buckets_shape shape, const gpc_callbacks *callbacks,
                               gpc_error *err);
