/* A scratch file of buckets, each a list of records that grows at its end. A checkpoint can keep it. */
#pragma once

#include "spill/checkpoint_file.h"

enum { GPC_BUCKET_EXTENTS = 14 };

/* A checkpoint holds these two as they lie here. */
typedef struct gpc_bucket {
    uint64_t records;
    uint64_t extents[GPC_BUCKET_EXTENTS]; /* offsets; 0 until it is taken */
} gpc_bucket;

typedef struct gpc_bucket_header {
    uint64_t count, record_bytes, first_extent_bytes;
    uint64_t file_end, checksum;
} gpc_bucket_header;

typedef struct gpc_bucket_file {
    gpc_bucket_header header;
    gpc_checkpoint *checkpoint; /* or NULL */
    unsigned number;            /* among that one's files */
    gpc_output_file file;
    gpc_bucket each[];
} gpc_bucket_file;

/* Where a new file goes: among a checkpoint's files, or without a name into `scratch`. */
typedef struct gpc_bucket_home {
    gpc_checkpoint *checkpoint;
    unsigned number;
    const char *scratch;
} gpc_bucket_home;

/* `usual_records` is a guess at one bucket's share. The file must be closed, even if this fails. */
gpc_status gpc_bucket_file_open(gpc_bucket_file **file, gpc_bucket_home home, size_t count, size_t record_bytes,
                                uint64_t usual_records, gpc_error *err);

/* Closes it and clears the pointer, which may be NULL already. */
void gpc_bucket_file_close(gpc_bucket_file **file);

/* Adds records. They are sorted by bucket, and those of bucket i end before number ends[i]. */
gpc_status gpc_bucket_file_append(gpc_bucket_file *file, gpc_threads threads, const char *records, const uint32_t *ends,
                                  gpc_error *err);

/* Reads some of one bucket's records. */
gpc_status gpc_bucket_file_read(const gpc_bucket_file *file, size_t bucket, uint64_t first, size_t count, void *to,
                                gpc_error *err);

/* The number of records in all buckets. */
uint64_t gpc_bucket_file_records(const gpc_bucket_file *file);

/* Adds the file to the checkpoint that is being saved. It may be NULL, and then comes back so. */
gpc_status gpc_bucket_file_save(gpc_bucket_file *file, gpc_checkpoint *checkpoint, gpc_error *err);

/* Takes it from a loaded checkpoint. It reads all records, and gives GPC_EINPUT if they have changed. */
gpc_status gpc_bucket_file_restore(gpc_bucket_file **file, gpc_bucket_home home, size_t max_buckets,
                                   size_t record_bytes, const gpc_callbacks *callbacks, gpc_error *err);
