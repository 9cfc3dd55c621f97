/* The public functions for operands and results in memory. */
#include "commands/job.h"
#include "commands/option_values.h"

#include <stdlib.h>

static gpc_status add(gpc_job *job, gpc_operand array) {
    GPC_TRY(gpc_view_check(&array.view, array.gpu != GPC_HOST, &job->error));
    GPC_TRY(gpc_job_make_room(job, "an array"));
    job->operands[job->operand_count++] = array;
    return GPC_OK;
}

gpc_status gpc_job_add_array(gpc_job *job, const void *values, const char *dtype, uint64_t rows, uint64_t columns) {
    int type;
    GPC_TRY(gpc_parse_word("dtype", dtype, gpc_dtype_names, &type, &job->error));
    gpc_view view = {.values = values, .shape = {rows, columns}, .dtype = (gpc_dtype)type};
    return add(job, (gpc_operand){.view = view, .gpu = GPC_HOST});
}

static gpc_status check_gpu_number(gpc_job *job, int gpu) {
    return gpu >= GPC_HOST ? GPC_OK : GPC_FAIL(&job->error, GPC_EINPUT, "%d is not GPC_HOST or a GPU's number", gpu);
}

static gpc_status describe_view(gpc_job *job, const char *type, const int64_t strides[2], gpc_operand *array) {
    const uint64_t *shape = array->view.shape;
    GPC_TRY(check_gpu_number(job, array->gpu));
    if (shape[0] > 1 && shape[1]) array->view.strides[0] = strides[0];
    if (shape[1] > 1 && shape[0]) array->view.strides[1] = strides[1];
    return gpc_view_set_type(&array->view, type, &job->error);
}

gpc_status gpc_job_add_view(gpc_job *job, const void *values, const char *type, const uint64_t shape[2],
                            const int64_t strides[2], int gpu) {
    gpc_operand array = {.view = {.values = values, .shape = {shape[0], shape[1]}}, .gpu = gpu};
    GPC_TRY(describe_view(job, type, strides, &array));
    return add(job, array);
}

gpc_status gpc_job_set_groups(gpc_job *job, const char *side, const void *values, const char *type, uint64_t rows,
                              int64_t stride, int gpu) {
    static const char *const sides[] = {"obs", "ref", NULL};
    gpc_operand array = {.view = {.values = values, .shape = {rows, 1}}, .gpu = gpu};
    int index;
    if (!(job->command->id & (GPC_KNN | GPC_RADIUS | GPC_RECALL)))
        return GPC_FAIL(&job->error, GPC_EINPUT, "only a search has groups");
    GPC_TRY(gpc_parse_word("the side", side, sides, &index, &job->error));
    if (job->index && index == GPC_REF)
        return GPC_FAIL(&job->error, GPC_EINPUT, "REF's groups cannot change; give them when the index is made");
    GPC_TRY(describe_view(job, type, (int64_t[]){stride, 0}, &array));
    GPC_TRY(gpc_view_check(&array.view, gpu != GPC_HOST, &job->error));
    job->groups[index] = array;
    return GPC_OK;
}

static gpc_status set_output(gpc_job *job, const char *field, gpc_array array) {
    if (!array.memory && array.room) return GPC_FAIL(&job->error, GPC_EINPUT, "the output array is NULL");
    int slot = GPC_FIELD_COUNT;
    GPC_TRY(check_gpu_number(job, array.gpu));
    if (field) GPC_TRY(gpc_parse_word("the field", field, gpc_field_names, &slot, &job->error));
    if (job->arrays[slot].grows) free(job->arrays[slot].memory);
    job->arrays[slot] = array;
    job->wants_array[slot] = true;
    return GPC_OK;
}

gpc_status gpc_job_set_output_array(gpc_job *job, void *memory, size_t bytes) {
    return set_output(job, NULL, (gpc_array){.memory = memory, .room = bytes, .gpu = GPC_HOST});
}

gpc_status gpc_job_set_output_field(gpc_job *job, const char *field, void *memory, size_t bytes, int gpu) {
    return set_output(job, field, (gpc_array){.memory = memory, .room = bytes, .gpu = gpu});
}

gpc_status gpc_job_collect_field(gpc_job *job, const char *field) {
    return set_output(job, field, (gpc_array){.grows = true, .gpu = GPC_HOST});
}

void *gpc_job_take_field(gpc_job *job, const char *field, size_t *bytes) {
    int slot = GPC_FIELD_COUNT;
    gpc_error ignored;
    *bytes = 0;
    if (field && gpc_parse_word("", field, gpc_field_names, &slot, &ignored) != GPC_OK) return NULL;
    gpc_array taken = job->arrays[slot];
    if (!taken.grows || !taken.used) return NULL;
    job->arrays[slot] = (gpc_array){.grows = true, .gpu = GPC_HOST};
    *bytes = taken.used;
    void *trimmed = realloc(taken.memory, taken.used);
    return trimmed ? trimmed : taken.memory;
}

void gpc_job_keep_keys(gpc_job *job) { job->keeps_keys = true; }

/* The reducer's entries need more alignment than the caller's lists may have. */
gpc_status gpc_merge_lists(gpc_neighbour *into, const gpc_neighbour *other, uint64_t rows, uint64_t k) {
    if (!k || k > GPC_MAX_K) return GPC_EINPUT;
    size_t bytes = k * sizeof(gpc_topk_entry);
    gpc_topk_entry *both = malloc(2 * bytes);
    if (!both) return GPC_ENOMEM;
    for (size_t at = 0; at < rows * k; at += k) {
        memcpy(both, into + at, bytes);
        memcpy(both + k, other + at, bytes);
        gpc_topk_merge(both, both + k, (uint32_t)k);
        memcpy(into + at, both, bytes);
    }
    free(both);
    return GPC_OK;
}

void gpc_job_finish_keys(const gpc_job *job, gpc_neighbour *items, size_t count) {
    gpc_metric_params metric = gpc_settings_metric(&job->settings);
    for (size_t i = 0; i < count; i++) items[i].distance = gpc_key_to_distance(metric, items[i].distance);
}
