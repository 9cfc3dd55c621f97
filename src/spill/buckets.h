/* Records of one size, a multiple of 4, sorted into buckets in a scratch file. Each bucket keeps the order in which its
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

/* Closes them and clears the pointer, which may be NULL already. */
void gpc_buckets_close(gpc_buckets **buckets);

/* Room that the caller must fill, with as many threads as it likes, before the next call. */
typedef struct gpc_bucket_room {
    char *records;
    uint32_t *buckets; /* where each goes */
    size_t count;      /* from 1 to what was asked for */
} gpc_bucket_room;

/* Makes room for up to `count` more records, and may write earlier ones to get it. */
gpc_status gpc_buckets_reserve(gpc_buckets *buckets, gpc_threads threads, size_t count, gpc_bucket_room *room,
                               gpc_error *err);
/* Ends the adding, a step at a time, until no records are `left`. That frees its memory, and reading needs it first. */
gpc_status gpc_buckets_seal_some(gpc_buckets *buckets, gpc_threads threads, uint64_t *left, gpc_error *err);

/* The number of records in a bucket, once the buckets are sealed. */
uint64_t gpc_bucket_size(const gpc_buckets *buckets, size_t bucket);

/* Reads some of them. Any number of threads may do so at once. */
gpc_status gpc_bucket_read(const gpc_buckets *buckets, size_t bucket, uint64_t first, size_t count, void *to,
                           gpc_error *err);

/* Adds the buckets to the checkpoint that is being saved. They may be NULL, and then come back so. */
gpc_status gpc_buckets_save(gpc_buckets *buckets, gpc_threads threads, gpc_checkpoint *checkpoint, gpc_error *err);

/* Takes them from a loaded checkpoint. It reads all records, and gives GPC_EINPUT if they have changed. */
gpc_status gpc_buckets_restore(gpc_buckets **buckets, gpc_buckets_shape shape, const gpc_callbacks *callbacks,
                               gpc_error *err);
