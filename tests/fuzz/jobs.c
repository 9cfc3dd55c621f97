/* A libFuzzer target for job files. It reads and checks one, and runs no job. */
#include "batch/batch.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static gpc_context *context;
    static int file;
    static char path[32];
    if (!context) {
        context = gpc_context_new();
        file = memfd_create("jobs", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    gpc_batch batch = {.path = path};
    gpc_error err;
    if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) < 0 || gpc_job_new(context, "run", &batch.job) != GPC_OK)
        return 0;
    if (gpc_batch_read(&batch, &err) == GPC_OK) gpc_batch_link(&batch, &err);
    gpc_batch_free(&batch);
    gpc_job_free(batch.job);
    return 0;
}
