/* Finds the nearer of two points, and prints "row 1, at 5". */
#include <gpucomp.h>

#include <stdio.h>

static gpc_status search(gpc_job *job, gpc_neighbour *found) {
    static const float obs[] = {0, 0}, ref[] = {9, 9, 3, 4};
    gpc_status status = gpc_job_set(job, "metric", "l2");
    if (status == GPC_OK) status = gpc_job_add_array(job, obs, "f32", 1, 2);
    if (status == GPC_OK) status = gpc_job_add_array(job, ref, "f32", 2, 2);
    if (status == GPC_OK) status = gpc_job_set_output_array(job, found, sizeof *found);
    return status == GPC_OK ? gpc_job_run(job) : status;
}

int main(void) {
    gpc_context *context = gpc_context_new();
    gpc_job *job;
    gpc_neighbour found = {0};
    gpc_status status = gpc_job_new(context, "knn", &job);
    if (status == GPC_OK) status = search(job, &found);
    if (status == GPC_OK)
        printf("row %lld, at %g\n", (long long)found.ref, found.distance);
    else
        fprintf(stderr, "%s\n", job ? gpc_job_message(job) : "out of memory");
    gpc_job_free(job);
    gpc_context_free(context);
    return status != GPC_OK;
}
