/* A bucket lies in a few extents, each four times as long as the last. What it has not filled is a hole in the file.
 * So reads are long, memory does not grow with the data, and no later write touches what a checkpoint counts on. */
#include "spill/bucket_file.h"

#include "base/files.h"

#include <fcntl.h>
#include <stdlib.h>

enum { MIN_EXTENT_BYTES = 4096, STEP_BYTES = 128 << 10, AHEAD_BYTES = 4 << 20 };
_Static_assert(sizeof(gpc_bucket) == 120 && sizeof(gpc_bucket_header) == 40, "version 1 of the checkpoint");

static gpc_status allocate(gpc_bucket_file **file, gpc_bucket_home home, gpc_bucket_header header, gpc_error *err) {
    gpc_bucket_file *f = *file = calloc(1, sizeof *f + header.count * sizeof(gpc_bucket));
    if (!f) return GPC_NO_MEMORY(err);
    *f = (gpc_bucket_file){header, home.checkpoint, home.number};
    if (home.checkpoint)
        gpc_checkpoint_name_file(home.checkpoint, home.number, &f->file);
    else
        gpc_output_file_of_scratch(&f->file, gpc_scratch_folder(home.scratch), "");
    return GPC_OK;
}

gpc_status gpc_bucket_file_open(gpc_bucket_file **file, gpc_bucket_home home, size_t count, size_t record_bytes,
                                uint64_t usual_records, gpc_error *err) {
    uint64_t first_extent_bytes = gpc_round_up(usual_records * record_bytes / 4 + 1, MIN_EXTENT_BYTES);
    GPC_TRY(allocate(file, home, (gpc_bucket_header){count, record_bytes, first_extent_bytes, MIN_EXTENT_BYTES}, err));
    if (!home.checkpoint) return gpc_scratch_open(home.scratch, &(*file)->file.fd, err);
    gpc_status status = gpc_output_file_create(&(*file)->file, 0, err);
    if (status != GPC_OK) gpc_error_append(err, "; name another folder with --scratch");
    return status;
}

void gpc_bucket_file_close(gpc_bucket_file **file) {
    if (*file) gpc_output_file_close(&(*file)->file);
    free(*file);
    *file = NULL;
}

typedef struct extent_position {
    size_t extent;
    uint64_t inside, left, extent_bytes;
} extent_position;

static extent_position locate(const gpc_bucket_file *f, uint64_t byte) {
    extent_position p = {0, byte, 0, f->header.first_extent_bytes};
    for (; p.inside >= p.extent_bytes; p.extent++, p.extent_bytes *= 4) p.inside -= p.extent_bytes;
    p.left = p.extent_bytes - p.inside;
    return p;
}

/* A sum over records, so that it does not matter how they were batched. */
static uint64_t checksum(const gpc_bucket_header *header, size_t bucket, uint64_t first, const char *records,
                         size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += XXH3_64bits_withSeed(records + i * header->record_bytes, header->record_bytes,
                                    (first + i) * header->count + bucket);
    return sum;
}

static gpc_status write_bucket(gpc_bucket_file *f, gpc_bucket *own, const char *from, size_t bytes, gpc_error *err) {
    for (size_t done = 0, part; done < bytes; done += part) {
        extent_position p = locate(f, own->records * f->header.record_bytes + done);
        if (p.extent >= GPC_BUCKET_EXTENTS)
            return GPC_FAIL(err, GPC_EIO, "%s: a spatial cell is too large; give more --memory", f->file.name);
        if (!own->extents[p.extent]) {
            own->extents[p.extent] = f->header.file_end;
            f->header.file_end += p.extent_bytes;
        }
        part = gpc_min(bytes - done, p.left);
        GPC_TRY(gpc_write_at(f->file.fd, f->file.name, from + done, part, own->extents[p.extent] + p.inside, err));
    }
    return GPC_OK;
}

typedef struct appending {
    gpc_bucket_file *file;
    const char *records;
    const uint32_t *ends;
} appending;

/* Step 0 writes while step 1 sums. Writes to one file would queue up in the kernel anyway. */
static gpc_status append_step(void *context, size_t step, size_t next, gpc_error *err) {
    const appending *a = context;
    gpc_bucket_file *f = a->file;
    size_t record_bytes = f->header.record_bytes;
    for (size_t i = 0, first = 0; i < f->header.count; first = a->ends[i++]) {
        const char *records = a->records + first * record_bytes;
        if (step == 0) GPC_TRY(write_bucket(f, &f->each[i], records, (a->ends[i] - first) * record_bytes, err));
        if (step == 1) f->header.checksum += checksum(&f->header, i, f->each[i].records, records, a->ends[i] - first);
    }
    return GPC_OK;
}

gpc_status gpc_bucket_file_append(gpc_bucket_file *f, gpc_threads threads, const char *records, const uint32_t *ends,
                                  gpc_error *err) {
    GPC_TRY(gpc_parallel_try(threads, f->checkpoint ? 2 : 1, 1, append_step, &(appending){f, records, ends}, err));
    for (size_t i = 0, first = 0; i < f->header.count; first = ends[i++]) f->each[i].records += ends[i] - first;
    return GPC_OK;
}

/* The kernel cannot foresee the jumps between extents. A `from` past the bucket's end is the next one's start. */
static void read_ahead(const gpc_bucket_file *f, size_t bucket, uint64_t from) {
    if (from >= f->each[bucket].records * f->header.record_bytes) from = 0, bucket++;
    if (bucket == f->header.count) return;
    for (uint64_t end = gpc_min(from + AHEAD_BYTES, f->each[bucket].records * f->header.record_bytes), part; from < end;
         from += part) {
        extent_position p = locate(f, from);
        part = gpc_min(gpc_min(end - from, p.left), STEP_BYTES); /* it ignores more than its own window */
        posix_fadvise(f->file.fd, (off_t)(f->each[bucket].extents[p.extent] + p.inside), (off_t)part,
                      POSIX_FADV_WILLNEED);
    }
}

gpc_status gpc_bucket_file_read(const gpc_bucket_file *f, size_t bucket, uint64_t first, size_t count, void *to,
                                gpc_error *err) {
    uint64_t entered = gpc_round_up(first * f->header.record_bytes, AHEAD_BYTES);
    if (entered < (first + count) * f->header.record_bytes) read_ahead(f, bucket, entered + AHEAD_BYTES);
    for (size_t bytes = count * f->header.record_bytes, done = 0, part; done < bytes; done += part) {
        extent_position p = locate(f, first * f->header.record_bytes + done);
        part = gpc_min(bytes - done, p.left);
        GPC_TRY(gpc_read_at(f->file.fd, f->file.name, (char *)to + done, part,
                            f->each[bucket].extents[p.extent] + p.inside, err));
    }
    return GPC_OK;
}

uint64_t gpc_bucket_file_records(const gpc_bucket_file *f) {
    uint64_t total = 0;
    for (size_t i = 0; i < f->header.count; i++) total += f->each[i].records;
    return total;
}

gpc_status gpc_bucket_file_save(gpc_bucket_file *f, gpc_checkpoint *checkpoint, gpc_error *err) {
    GPC_TRY(gpc_checkpoint_put(checkpoint, f ? &f->header : &(gpc_bucket_header){0}, sizeof f->header, err));
    if (!f) return GPC_OK;
    GPC_TRY(gpc_checkpoint_put(checkpoint, f->each, f->header.count * sizeof *f->each, err));
    return gpc_checkpoint_keep_file(checkpoint, f->number, &f->file, err);
}

static gpc_status damaged(const gpc_bucket_file *f, gpc_error *err) {
    return GPC_FAIL(err, GPC_EINPUT, "%s is damaged or missing", f->file.temporary);
}

static gpc_status verify(const gpc_bucket_file *f, const gpc_callbacks *callbacks, gpc_error *err) {
    char records[STEP_BYTES];
    uint64_t sum = 0, done = 0, total = gpc_bucket_file_records(f);
    for (size_t i = 0; i < f->header.count; i++) {
        for (uint64_t first = 0, part; first < f->each[i].records; first += part, done += part) {
            part = gpc_min(f->each[i].records - first, sizeof records / f->header.record_bytes);
            GPC_TRY(gpc_report_progress(callbacks, "verifying", (double)done, (double)total, "rows", err));
            if (gpc_bucket_file_read(f, i, first, part, records, err) != GPC_OK) return damaged(f, err);
            sum += checksum(&f->header, i, first, records, part);
        }
    }
    return sum == f->header.checksum ? GPC_OK : damaged(f, err);
}

gpc_status gpc_bucket_file_restore(gpc_bucket_file **file, gpc_bucket_home home, size_t max_buckets,
                                   size_t record_bytes, const gpc_callbacks *callbacks, gpc_error *err) {
    gpc_bucket_header header;
    gpc_source kept;
    GPC_TRY(gpc_checkpoint_take(home.checkpoint, &header, sizeof header, err));
    if (!header.count) return GPC_OK;
    if (header.count > max_buckets || header.record_bytes != record_bytes || !header.first_extent_bytes)
        return GPC_FAIL(err, GPC_EINPUT, "they need more --memory");
    GPC_TRY(allocate(file, home, header, err));
    GPC_TRY(gpc_checkpoint_take(home.checkpoint, (*file)->each, header.count * sizeof(gpc_bucket), err));
    GPC_TRY(gpc_output_file_reopen(&(*file)->file, &kept, err));
    return kept.fd < 0 ? damaged(*file, err) : verify(*file, callbacks, err);
}
