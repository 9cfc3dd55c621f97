/* Decides when a search saves a checkpoint, and whether it may go on from one. spill/checkpoint_file.h has the file. */
#pragma once

#include "runtime/io.h"
#include "runtime/transfer.h"

/* What the command says about checkpoints. */
typedef struct gpc_checkpoint_options {
    const char *identity;   /* Lines that a resumed search must reproduce; NULL if it can have no checkpoints. */
    size_t version_1_bytes; /* How many of them version 1 of the format has. */
    bool resumes;           /* Go on from a checkpoint, if there is one. */
    bool replaces_quietly;  /* The user knows already that an older checkpoint will be replaced. */
    double seconds;         /* Between checkpoints; negative for the default. */
} gpc_checkpoint_options;

/* The lists of some OBS rows, which hold the best of REF's first rows. */
typedef struct gpc_saved_lists {
    gpc_range obs_rows;
    uint64_t ref_done;
    void *entries;
    gpc_worker *worker; /* Whose device holds the entries, or NULL for the host. */
} gpc_saved_lists;

/* Writes what a checkpoint holds after the outputs' state. */
typedef struct gpc_checkpoint_body {
    gpc_status (*put)(void *context, gpc_error *err);
    void *context;
} gpc_checkpoint_body;

typedef struct gpc_checkpointer {
    bool enabled, resumed;
    bool refused; /* There was a checkpoint to resume, but it is damaged or of another search. */
    bool on_hold; /* No checkpoint is due meanwhile. */
    gpc_checkpoint file;
    gpc_progress start; /* Where this run began. */
    /* Set while there are spatial cells or components, which are then saved in place of lists. */
    gpc_checkpoint_body body;
    double interval, next_due;
    bool adapts;        /* The interval grows, so that saving stays a small share of the time. */
    uint64_t lists_end; /* The lists on disk serve the OBS rows before this one. */
} gpc_checkpointer;

/* Creates the outputs, or takes them up where a checkpoint left them. It starts as zeros, and must be closed. */
gpc_status gpc_checkpointer_open(gpc_checkpointer *checkpointer, const gpc_checkpoint_options *options, gpc_io *io,
                                 const gpc_env *env, const gpc_pipeline_plan *plan, gpc_error *err);

/* Closes the files, and leaves the last checkpoint on disk. */
void gpc_checkpointer_close(gpc_checkpointer *checkpointer);

/* Whether the checkpoint that the run began with holds spatial cells. */
bool gpc_checkpointer_found_cells(const gpc_checkpointer *checkpointer);

/* Whether it is time for the next checkpoint. */
bool gpc_checkpoint_is_due(const gpc_checkpointer *checkpointer);

/* Saves a checkpoint, unless the one on disk is worth more. `lists` may be NULL. */
gpc_status gpc_checkpointer_save(gpc_checkpointer *checkpointer, gpc_threads threads, gpc_progress progress,
                                 const gpc_saved_lists *lists, gpc_error *err);

/* Fills `lists` from the checkpoint that the run began with. */
gpc_status gpc_checkpointer_restore(gpc_checkpointer *checkpointer, const gpc_saved_lists *lists, gpc_error *err);
