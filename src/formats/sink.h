/* Where an output's bytes go. A file appears whole or not at all; an older one of that name stays until then. */
#pragma once

#include "formats/array.h"
#include "formats/paths.h"

typedef struct gpc_sink {
    const char *name;
    int fd, lock_fd;                   /* or -1 */
    int inherited_fd;                  /* what a name such as /dev/stderr stands for, if there is no `path` */
    const gpc_listener *listener;      /* can cancel a wait for a pipe's reader; or NULL */
    bool seekable;                     /* else a pipe, a device or standard output, which takes its bytes in order */
    bool kept;                         /* a checkpoint needs the new file, so closing leaves it */
    gpc_array *array;                  /* or NULL */
    struct stat older;                 /* of what has this name now; zero if nothing has */
    char path[PATH_MAX];               /* with links resolved */
    char temporary[GPC_SIBLING_BYTES]; /* the name that the new file has meanwhile, if any */
} gpc_sink;

#define GPC_NO_SINK ((gpc_sink){.fd = -1, .lock_fd = -1})

static inline bool gpc_sink_is_file(const gpc_sink *sink) { return sink->seekable && *sink->path; }

/* Looks, and creates nothing. "-" is standard output. Each sink must be closed, even if a step fails. */
gpc_status gpc_sink_locate(gpc_sink *sink, const char *name, gpc_error *err);
void gpc_sink_of_array(gpc_sink *sink, gpc_array *array);
/* A private file that is also read, and is never published. */
void gpc_sink_of_scratch(gpc_sink *sink, const char *folder, const char *path);
bool gpc_sink_would_replace(const gpc_sink *sink, const gpc_source *input);
bool gpc_sinks_collide(const gpc_sink *a, const gpc_sink *b);

/* Fails if another run is writing a file of this name, or if the finished file could not take that name. */
gpc_status gpc_sink_lock(gpc_sink *sink, gpc_error *err);
/* Room for `bytes` is taken at once, so that a full disk shows before the work. 0 means unknown. */
gpc_status gpc_sink_create(gpc_sink *sink, uint64_t bytes, gpc_error *err);
gpc_status gpc_sink_write(const gpc_sink *sink, const void *from, size_t bytes, uint64_t offset, gpc_error *err);
gpc_status gpc_sink_sync(const gpc_sink *sink, gpc_error *err);
/* Two steps, so that all of a job's files are on disk before any replaces an older one. */
gpc_status gpc_sink_flush(gpc_sink *sink, gpc_error *err);
/* Gives a flushed file its final name. */
gpc_status gpc_sink_rename(gpc_sink *sink, gpc_error *err);
/* Renames a flushed result, if it is a file. If that fails it keeps the name that it has, and the message says so. */
gpc_status gpc_sink_publish(gpc_sink *sink, gpc_error *err);
/* Writes, flushes and publishes. */
gpc_status gpc_sink_write_whole(gpc_sink *sink, const char *text, gpc_error *err);
void gpc_sink_close(gpc_sink *sink);

/* For checkpoints. The first gives the new file a name that outlives the run. The second opens that
 * file again, in place of gpc_sink_create, and lends it as a source, whose fd is -1 if it is gone.
 * The third gives it up. */
gpc_status gpc_sink_keep(gpc_sink *sink, bool synced, gpc_error *err);
gpc_status gpc_sink_reopen(gpc_sink *sink, gpc_source *partial, gpc_error *err);
void gpc_sink_forget(gpc_sink *sink);

typedef struct gpc_shared_file {
    bool exists, kept;
    uint64_t inode;
} gpc_shared_file;

/* For several processes. The first gives the new file a name, the second tells the others of it, and with the third
 * they open it, only to write their parts. */
gpc_status gpc_sink_share(gpc_sink *sink, gpc_error *err);
gpc_shared_file gpc_sink_shared_file(const gpc_sink *sink);
gpc_status gpc_sink_join(gpc_sink *sink, gpc_shared_file file, gpc_error *err);
