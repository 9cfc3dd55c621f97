/* A large range of bytes, whose start lies in host memory and whose rest lies in scratch files. It is dealt out to the
 * files in stripes, because writes to one file wait for one another. Any number of threads may read and write
 * at once. */
#pragma once

#include "spill/checkpoint_file.h"

typedef struct gpc_store gpc_store;

enum { GPC_STORE_FILES = GPC_MAX_KEPT_FILES, GPC_STRIPE_BYTES = 256 << 10 };

typedef struct gpc_store_options {
    gpc_checkpoint *checkpoint; /* Which may come to keep the files; or NULL. */
    const char *scratch;
    uint64_t bytes;        /* What it is known to need. More may be written. */
    uint64_t memory_bytes; /* How much of it may stay in memory. */
} gpc_store_options;

/* Makes an empty store. It fails at once if the scratch folder has too little room. It must be closed in any case. */
gpc_status gpc_store_create(gpc_store **store, gpc_store_options options, gpc_error *err);

/* Opens the store that a checkpoint has kept. A missing file gives GPC_EINPUT. */
gpc_status gpc_store_reopen(gpc_store **store, gpc_checkpoint *checkpoint, gpc_error *err);

/* Closes it, removes the files that no checkpoint keeps, and clears the pointer, which may be NULL already. */
void gpc_store_close(gpc_store **store);

/* Reads bytes that have been written. */
gpc_status gpc_store_read(const gpc_store *store, void *to, size_t bytes, uint64_t offset, gpc_error *err);

/* Writes bytes. */
gpc_status gpc_store_write(gpc_store *store, const void *from, size_t bytes, uint64_t offset, gpc_error *err);

/* Puts what only memory holds into the files, and keeps them with the checkpoint that is being saved. */
gpc_status gpc_store_keep(gpc_store *store, gpc_threads threads, gpc_error *err);

/* How other processes find a store's file. */
typedef struct gpc_store_file {
    char path[GPC_SIBLING_BYTES];
    uint64_t inode;
} gpc_store_file;

/* Gives a file of a store that uses no memory a name by which other processes can open it. */
gpc_status gpc_store_share(gpc_store *store, unsigned number, gpc_store_file *file, gpc_error *err);

/* Opens a file of a shared store, which for another process starts as NULL. It gives false if it cannot.
 *
 * Where several machines share it, all must join, even its owner. Each write then goes through at once, because a cache
 * of NFS would send whole pages, with old bytes of another machine's part. */
bool gpc_store_join(gpc_store **store, unsigned number, const gpc_store_file *file, bool spans_machines);

/* Drops what this machine has cached of the files, so that it reads what the others have written since. */
void gpc_store_forget_cache(const gpc_store *store);
