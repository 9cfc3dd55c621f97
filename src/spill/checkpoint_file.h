/* The checkpoint file. docs/checkpoints.md gives the format, which every later version must go on reading. */
#pragma once

#include "table/writer.h"

/* How far a search has come. The file holds these as they lie here. */
typedef struct gpc_progress {
    uint64_t items_done; /* neighbours or counts written; for pairs, the OBS rows that have all theirs */
    uint64_t summary_count;
    double summary_sum, summary_largest;
    uint64_t beyond_radians;
    /* The lists of `list_rows` OBS rows from `first_list_row` hold the best of REF's first `ref_done` rows.
     * Pairs have no lists: the next row has been written up to the REF row `ref_done`. */
    uint64_t first_list_row, list_rows, ref_done;
    double summary_squares; /* Since version 3. */
} gpc_progress;

enum { GPC_MAX_KEPT_FILES = 16 };

typedef struct gpc_checkpoint {
    char path[GPC_SIBLING_BYTES];
    const char *identity;   /* lines of "what: value" that must not change */
    size_t version_1_bytes; /* version 1 of the format has only the lines at its start */
    struct {
        const char *role, *name;
    } roles[2]; /* for messages: the files behind two of those lines */
    gpc_writer *writer;
    bool ours; /* the file at `path` belongs to this run's partial outputs */

    char stem[PATH_MAX]; /* of the names of the scratch files that it may keep */

    gpc_source loaded;
    uint64_t version;     /* of the loaded file */
    uint64_t offset, end; /* of what is still to be taken from it: after loading, the lists or the cells */

    gpc_output_file file; /* while saving */
    gpc_output_stream stream;
    unsigned kept_files; /* a bit for each */
} gpc_checkpoint;

/* For a writer whose outputs are all files. It must be closed. */
void gpc_checkpoint_begin(gpc_checkpoint *checkpoint, gpc_writer *writer, const char *identity, const char *scratch);

/* Closes its files, and leaves the last checkpoint on disk. */
void gpc_checkpoint_close(gpc_checkpoint *checkpoint);

/* Whether there is a checkpoint on disk, from this run or another. */
bool gpc_checkpoint_exists(const gpc_checkpoint *checkpoint);
/* Removes the file, its scratch files, and the partial outputs that this run does not hold open. */
void gpc_checkpoint_discard(gpc_checkpoint *checkpoint);

/* Checks the file and the partial outputs, and puts the writer where it was, in place of gpc_writer_create. */
gpc_status gpc_checkpoint_load(gpc_checkpoint *checkpoint, gpc_progress *progress, const gpc_callbacks *callbacks,
                               gpc_error *err);

/* Reads the next bytes of the loaded file, after the outputs' state. */
gpc_status gpc_checkpoint_take(gpc_checkpoint *checkpoint, void *to, uint64_t bytes, gpc_error *err);

/* Begins a new checkpoint with the progress and the outputs' state. The older file stays until the commit. */
gpc_status gpc_checkpoint_start(gpc_checkpoint *checkpoint, gpc_threads threads, const gpc_progress *progress,
                                gpc_error *err);

/* Adds lists or cells to the checkpoint that has been started. */
gpc_status gpc_checkpoint_put(gpc_checkpoint *checkpoint, const void *bytes, size_t size, gpc_error *err);

/* Puts the new checkpoint in the older one's place, and removes the scratch files that it does not keep. */
gpc_status gpc_checkpoint_commit(gpc_checkpoint *checkpoint, gpc_error *err);

/* Gives the stem in the file on disk, or "". */
void gpc_checkpoint_saved_stem(const gpc_checkpoint *checkpoint, char stem[PATH_MAX]);

/* Readies the scratch file of a number, to be created or reopened. */
void gpc_checkpoint_name_file(const gpc_checkpoint *checkpoint, unsigned number, gpc_output_file *file);

/* Keeps a scratch file with the checkpoint that is being saved. */
gpc_status gpc_checkpoint_keep_file(gpc_checkpoint *checkpoint, unsigned number, gpc_output_file *file, gpc_error *err);
