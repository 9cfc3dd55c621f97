/* Decides when a search saves a checkpoint, and whether it may go on from one. */
#pragma once

#include "commands/run.h"
#include "spill/checkpoint_file.h"

typedef struct gpc_keeper {
    bool enabled; /* only searches from files to files have checkpoints */
    bool resumed;
    bool held; /* no checkpoint is due meanwhile */
    gpc_page identity;
    gpc_checkpoint checkpoint;
    gpc_progress start;
    double interval, next_due;
    bool patient;       /* the interval grows, so that saving stays a small share of the time */
    uint64_t lists_end; /* the saved lists serve the OBS rows before this one */
} gpc_keeper;

/* Makes the outputs, or takes them up again. A keeper starts as zeros, and must be closed. */
gpc_status gpc_keeper_open(gpc_keeper *keeper, gpc_run *run, gpc_error *err);
void gpc_keeper_close(gpc_keeper *keeper);

static inline bool gpc_keeper_found_cells(const gpc_keeper *keeper) {
    return keeper->resumed && !keeper->start.list_rows && keeper->checkpoint.offset < keeper->checkpoint.end;
}

bool gpc_keeper_due(const gpc_keeper *keeper);
/* `lists` is on the lane's device, or without a lane on the host. It saves nothing that is worth less than
 * what is on disk. */
gpc_status gpc_keeper_save(gpc_keeper *keeper, gpc_threads threads, gpc_progress mark, gpc_worker *worker,
                           const void *lists, gpc_error *err);
/* The same for a search in cells, which `put` adds to the checkpoint. */
gpc_status gpc_keeper_save_cells(gpc_keeper *keeper, gpc_threads threads, gpc_progress mark,
                                 gpc_status (*put)(void *context, gpc_error *err), void *context, gpc_error *err);
/* Uploads the lists of some rows from the checkpoint that the run started with. */
gpc_status gpc_keeper_restore(gpc_keeper *keeper, gpc_worker *worker, uint64_t first, size_t rows, void *lists,
                              gpc_error *err);
