/* The public functions for operands that are neither one file nor an array. */
#include "commands/job.h"
#include "formats/arrow.h"

#include <stdlib.h>

gpc_status gpc_job_add_files(gpc_job *job, const char *const *paths, size_t count) {
    if (!count) return GPC_FAIL(&job->error, GPC_EINPUT, "the list of files is empty");
    if (count == 1) return gpc_job_add_operand(job, paths[0]);
    GPC_LOCAL_STRBUF(name);
    gpc_strbuf_add(&name, "%s and %zu more", paths[0], count - 1);
    gpc_texts copies = {0};
    gpc_status status = gpc_strbuf_check(&name, &job->error);
    for (size_t i = 0; i < count && status == GPC_OK; i++) status = gpc_texts_add(&copies, paths[i], &job->error);
    if (status == GPC_OK) status = gpc_job_add_operand(job, gpc_strbuf_text(&name));
    if (status == GPC_OK)
        job->operands[job->operand_count - 1].paths = copies;
    else
        gpc_texts_free(&copies);
    return status;
}

static gpc_status add_supplied(gpc_job *job, const char *what, gpc_source source, const gpc_format *format) {
    GPC_TRY(gpc_job_make_room(job, what));
    gpc_source *copy = malloc(sizeof *copy);
    if (!copy) return GPC_NO_MEMORY(&job->error);
    *copy = source;
    job->operands[job->operand_count++] = (gpc_operand){.supplied = copy, .format = format, .gpu = GPC_HOST};
    return GPC_OK;
}

gpc_status gpc_job_add_reader(gpc_job *job, const char *format, uint64_t bytes, gpc_read_callback *callback,
                              void *user) {
    const gpc_format *found = gpc_format_named(format);
    if (!found || found->module)
        return GPC_FAIL(&job->error, GPC_EINPUT, "a reader cannot give the format '%.20s'; give one such as npy or csv",
                        format);
    return add_supplied(job, "a reader", (gpc_source){.fd = -1, .bytes = bytes, .reader = {callback, user}}, found);
}

gpc_status gpc_job_add_table(gpc_job *job, struct ArrowArrayStream *stream) {
    gpc_imported_table *table;
    GPC_TRY(gpc_import_table(stream, &table, &job->error));
    gpc_status status =
        add_supplied(job, "a table", (gpc_source){.fd = -1, .table = table}, &gpc_imported_table_format);
    if (status != GPC_OK) table->close(table);
    return status;
}
