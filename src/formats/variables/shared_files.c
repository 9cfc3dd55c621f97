#include "formats/variables/shared_files.h"

#include <stdlib.h>

typedef struct shared_file {
    struct shared_file *next;
    const gpc_variable_library *library;
    gpc_variable_file *file;
    struct stat opened;
    size_t readers;
} shared_file;

static shared_file *open_files;

static bool is_same_version(const struct stat *a, const struct stat *b) {
    return a->st_mode && a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

gpc_status gpc_shared_file_open(const gpc_variable_library *library, const char *path, const gpc_source *source,
                                size_t cache_bytes, gpc_variable_file **file, gpc_error *err) {
    shared_file *shared = open_files;
    while (shared && !(shared->library == library && is_same_version(&shared->opened, &source->opened)))
        shared = shared->next;
    if (!shared) {
        shared = malloc(sizeof *shared);
        if (!shared) return GPC_NO_MEMORY(err);
        *shared = (shared_file){open_files, library, .opened = source->opened};
        gpc_status status = library->open(path, source, cache_bytes, &shared->file, err);
        if (status != GPC_OK) {
            library->close(shared->file);
            free(shared);
            return status;
        }
        open_files = shared;
    }
    shared->readers++;
    *file = shared->file;
    return GPC_OK;
}

void gpc_shared_file_close(const gpc_variable_file *file) {
    shared_file **link = &open_files;
    while (*link && (*link)->file != file) link = &(*link)->next;
    shared_file *shared = *link;
    if (!shared || --shared->readers) return;
    *link = shared->next;
    shared->library->close(shared->file);
    free(shared);
}
