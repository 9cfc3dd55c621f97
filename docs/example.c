/* Finds the nearer of two points, by one search and then by an index. Each prints "row 1, at 5". */
#include <gpucomp.h>

#include <stdio.h>

static const float obs[] = {0, 0}, ref[] = {9, 9, 3, 4};

/* Prints the outcome of a job that has all its operands, and frees the job. */
static gpc_status finish(gpc_job *job, gpc_status status) {
    gpc_neighbour found = {0};
    if (status == GPC_OK) status = gpc_job_set_output_array(job, &found, sizeof found);
    if (status == GPC_OK) status = gpc_job_run(job);
    if (status == GPC_OK)
        printf("row %lld, at %g\n", (long long)found.ref, found.distance);
    else
        fprintf(stderr, "%s\n", job ? gpc_job_message(job) : "out of memory");
    gpc_job_free(job);
    return status;
}

static gpc_status search_once(gpc_context *context) {
    gpc_job *job;
    gpc_status status = gpc_job_new(context, "knn", &job);
    if (status == GPC_OK) status = gpc_job_set(job, "metric", "l2");
    if (status == GPC_OK) status = gpc_job_add_array(job, obs, "f32", 1, 2);
    if (status == GPC_OK) status = gpc_job_add_array(job, ref, "f32", 2, 2);
    return finish(job, status);
}

static gpc_status ask_an_index(gpc_context *context) {
    gpc_job *job;
    gpc_index *index = NULL;
    gpc_status status = gpc_job_new(context, "knn", &job);
    if (status == GPC_OK) status = gpc_job_add_array(job, ref, "f32", 2, 2);
    if (status == GPC_OK) status = gpc_index_new(job, &index);
    /* The index now owns that job. Each query is a new one. */
    if (status == GPC_OK) status = gpc_index_new_query(index, "knn", &job);
    if (status == GPC_OK) status = gpc_job_add_array(job, obs, "f32", 1, 2);
    status = finish(job, status);
    gpc_index_free(index);
    return status;
}

int main(void) {
    gpc_context *context = gpc_context_new();
    gpc_status status = search_once(context);
    if (status == GPC_OK) status = ask_an_index(context);
    gpc_context_free(context);
    return status != GPC_OK;
}
