/* Where an output's bytes go. A file appears whole or not at all; an older one of that name stays until then. */
#pragma once

#include "io/array.h"
#include "io/mapping.h"
#include "io/paths.h"

typedef struct gpc_output_file {
    const char *name;
    int fd, lock_fd;                   /* or -1 */
    int inherited_fd;                  /* what a name such as /dev/stderr stands for, if there is no `path` */
    const gpc_callbacks *callbacks;    /* can cancel a wait for a pipe's reader; or NULL */
    bool seekable;                     /* else a pipe, a device or standard output, which takes its bytes in order */
    bool kept;                         /* a checkpoint needs the new file, so closing leaves it */
    const char *role;                  /* ends the new file's temporary name; NULL stands for "new" */
    gpc_array *array;                  /* or NULL */
    gpc_mapping *mapping;              /* through which large pieces are written; or NULL */
    struct stat older;                 /* of what has this name now; zero if nothing has */
    char path[PATH_MAX];               /* with links resolved */
    char temporary[GPC_SIBLING_BYTES]; /* the name that the new file has meanwhile, if any */
} gpc_output_file;

#define GPC_NO_OUTPUT_FILE ((gpc_output_file){.fd = -1, .lock_fd = -1})

/* Whether it is a regular file, and so not a pipe, a device or an array. */
static inline bool gpc_output_file_is_file(const gpc_output_file *out) { return out->seekable && *out->path; }

/* Finds out what a name stands for, and creates nothing. "-" is standard output. It must be closed, even if a step
 * fails. */
gpc_status gpc_output_file_locate(gpc_output_file *out, const char *name, gpc_error *err);

/* Makes one that writes to memory. */
void gpc_output_file_of_array(gpc_output_file *out, gpc_array *array);
/* A private file that is also read, and is never published. */
void gpc_output_file_of_scratch(gpc_output_file *out, const char *folder, const char *path);

/* Whether publishing it would replace this input. */
bool gpc_output_file_would_replace(const gpc_output_file *out, const gpc_file_id *input);

/* Whether two outputs would go to the same place. */
bool gpc_output_files_collide(const gpc_output_file *a, const gpc_output_file *b);

/* Fails if another run is writing a file of this name, or if the finished file could not take that name. */
gpc_status gpc_output_file_lock(gpc_output_file *out, gpc_error *err);
/* Room for `bytes` is taken at once, so that a full disk shows before the work. 0 means unknown. */
gpc_status gpc_output_file_create(gpc_output_file *out, uint64_t bytes, gpc_error *err);

/* Writes at an offset. A file that cannot seek ignores that, and takes its bytes in order. */
gpc_status gpc_output_file_write(const gpc_output_file *out, const void *from, size_t bytes, uint64_t offset,
                                 gpc_error *err);

/* Waits until what was written is on disk. */
gpc_status gpc_output_file_sync(const gpc_output_file *out, gpc_error *err);

/* Puts the file on disk under a temporary name. All of a job's files do so before any replaces an older one. */
gpc_status gpc_output_file_flush(gpc_output_file *out, gpc_error *err);
/* Gives a flushed file its final name. */
gpc_status gpc_output_file_rename(gpc_output_file *out, gpc_error *err);
/* Renames a flushed result, if it is a file. If that fails it keeps the name that it has, and the message says so. */
gpc_status gpc_output_file_publish(gpc_output_file *out, gpc_error *err);

/* Writes a text, flushes and publishes. */
gpc_status gpc_output_file_write_whole(gpc_output_file *out, const char *text, gpc_error *err);

/* Closes it, and removes a file that was neither published nor kept. */
void gpc_output_file_close(gpc_output_file *out);

/* Gives the new file a name that outlives the run, for a checkpoint. */
gpc_status gpc_output_file_keep(gpc_output_file *out, bool synced, gpc_error *err);

/* Opens a kept file again, in place of gpc_output_file_create. `partial` borrows it for reading; its fd is -1 if the
 * file is gone. */
gpc_status gpc_output_file_reopen(gpc_output_file *out, gpc_source *partial, gpc_error *err);

/* Gives a kept file up: one that this run holds goes when it is closed, and an earlier run's goes now. */
void gpc_output_file_forget(gpc_output_file *out);

typedef struct gpc_shared_file {
    bool exists, kept;
    uint64_t inode;
} gpc_shared_file;

/* Gives the new file a name by which other processes can open it. */
gpc_status gpc_output_file_share(gpc_output_file *out, gpc_error *err);

/* What those processes must know of it. */
gpc_shared_file gpc_output_file_shared_file(const gpc_output_file *out);

/* Opens another process's new file, only to write parts of it. */
gpc_status gpc_output_file_join(gpc_output_file *out, gpc_shared_file file, gpc_error *err);
