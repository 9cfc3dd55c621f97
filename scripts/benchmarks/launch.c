/* Times what one small call costs a program that has the GPU open: a launch and the wait for it, by the wall clock.
 * Usage: gpucomp-launch-time COUNT. Prints the best time in seconds for that many float32 normals, once they equal the
 * CPU's. */
#include "base/system.h"
#include "commands/options.h"
#include "runtime/context.h"

#include <stdio.h>
#include <stdlib.h>

enum { RUNS = 200 };

static gpc_status draw(gpc_context *context, int device, size_t count, float *to, double *best, gpc_error *err) {
    const gpc_random_params params = {.kind = GPC_NORMAL, .dtype = GPC_F32};
    gpc_backend *backend;
    gpc_stream *stream;
    gpc_counters counters;
    void *values = to;
    GPC_TRY(gpc_context_backend(context, device, &backend, err));
    const gpc_backend_ops *ops = backend->ops;
    if (backend->is_gpu) GPC_TRY(ops->allocate(backend, count * sizeof *to, &values, err));
    GPC_TRY(ops->open_stream(backend, (gpc_host){{NULL, 1}}, &stream, err));
    *best = INFINITY;
    for (int run = 0; run < (backend->is_gpu ? RUNS : 1); run++) {
        double began = gpc_now();
        ops->generate(stream, &params, 0, count, values);
        GPC_TRY(ops->synchronize(stream, &counters, err));
        *best = gpc_lesser(gpc_now() - began, *best);
    }
    if (backend->is_gpu) ops->download(stream, to, values, count * sizeof *to, 0);
    return ops->synchronize(stream, &counters, err);
}

int main(int argc, char **argv) {
    size_t count = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
    gpc_context *context = gpc_context_new();
    float *values = calloc(2 * count, sizeof *values);
    gpc_error err = {"the GPU's normals differ from the CPU's"};
    double best;
    bool right = context && values && draw(context, GPC_DEVICE_CPU, count, values, &best, &err) == GPC_OK &&
                 draw(context, 0, count, values + count, &best, &err) == GPC_OK &&
                 memcmp((char *)values, (char *)(values + count), count * sizeof *values) == 0;
    free(values);
    if (right) printf("%.9f\n", best);
    if (!right) fprintf(stderr, "%s\n", err.message);
    return !right;
}
