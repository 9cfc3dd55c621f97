/* Where an output's bytes go. A file appears whole or not at all; an older one of that name stays until then. */
#pragma once

#include "io/array.h"
#include "io/paths.h"

typedef struct gpc_output_file {
    const char *name;
    int fd, lock_fd;                   /* or -1 */
    int inherited_fd;                  /* what a name such as /dev/stderr stands for, if there is no `path` */
    const gpc_callbacks *callbacks;    /* can cancel a wait for a pipe's reader; or NULL */
    bool seekable;                     /* else a pipe, a device or standard output, which takes its bytes in order */
    bool kept;                         /* a checkpoint needs the new file, so closing leaves it */
    gpc_array *array;                  /* or NULL */
    struct stat older;                 /* of what has this name now; zero if nothing has */
    char path[PATH_MAX];               /* with links resolved */
    char temporary[GPC_SIBLING_BYTES]; /* the name that the new file has meanwhile, if any */
} gpc_output_file;

#define GPC_NO_OUTPUT_FILE ((gpc_output_file){.fd = -1, .lock_fd = -1})

static inline bool gpc_output_file_is_file(const gpc_output_file *sink) { return sink->seekable && *sink->path; }

/* Looks, and creates nothing. "-" is standard output. Each sink must be closed, even if a step fails. */
gpc_status gpc_output_file_locate(gpc_output_file *sink, const char *name, gpc_error *err);
void gpc_output_file_of_array(gpc_output_file *sink, gpc_array *array);
/* A private file that is also read, and is never published. */
void gpc_output_file_of_scratch(gpc_output_file *sink, const char *folder, const char *path);
bool gpc_output_file_would_replace(const gpc_output_file *sink, const gpc_file_id *input);
bool gpc_output_files_collide(const gpc_output_file *a, const gpc_output_file *b);

/* Fails if another run is writing a file of this name, or if the finished file could not take that name. */
gpc_status gpc_output_file_lock(gpc_output_file *sink, gpc_error *err);
/* Room for `bytes` is taken at once, so that a full disk shows before the work. 0 means unknown. */
gpc_status gpc_output_file_create(gpc_output_file *sink, uint64_t bytes, gpc_error *err);
gpc_status gpc_output_file_write(const gpc_output_file *sink, const void *from, size_t bytes, uint64_t offset,
                                 gpc_error *err);
gpc_status gpc_output_file_sync(const gpc_output_file *sink, gpc_error *err);
/* Two steps, so that all of a job's files are on disk before any replaces an older one. */
gpc_status gpc_output_file_flush(gpc_output_file *sink, gpc_error *err);
/* Gives a flushed file its final name. */
gpc_status gpc_output_file_rename(gpc_output_file *sink, gpc_error *err);
/* Renames a flushed result, if it is a file. If that fails it keeps the name that it has, and the message says so. */
gpc_status gpc_output_file_publish(gpc_output_file *sink, gpc_error *err);
/* Writes, flushes and publishes. */
gpc_status gpc_output_file_write_whole(gpc_output_file *sink, const char *text, gpc_error *err);
void gpc_output_file_close(gpc_output_file *sink);

/* For checkpoints. The first gives the new file a name that outlives the run. The second opens that
 * file again, in place of gpc_output_file_create, and lends it as a source, whose fd is -1 if it is gone.
 * The third gives it up. */
gpc_status gpc_output_file_keep(gpc_output_file *sink, bool synced, gpc_error *err);
gpc_status gpc_output_file_reopen(gpc_output_file *sink, gpc_source *partial, gpc_error *err);
void gpc_output_file_forget(gpc_output_file *sink);

typedef struct gpc_shared_file {
    bool exists, kept;
    uint64_t inode;
} gpc_shared_file;

/* For several processes. The first gives the new file a name, the second tells the others of it, and with the third
 * they open it, only to write their parts. */
gpc_status gpc_output_file_share(gpc_output_file *sink, gpc_error *err);
gpc_shared_file gpc_output_file_shared_file(const gpc_output_file *sink);
gpc_status gpc_output_file_join(gpc_output_file *sink, gpc_shared_file file, gpc_error *err);
