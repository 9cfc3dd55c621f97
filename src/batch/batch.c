#include "batch/batch.h"

#include <stdarg.h>
#include <stdio.h>

enum { MAX_ERRORS = 200 };

void gpc_batch_add_error(gpc_batch *b, const gpc_node *at, const char *format, ...) {
    gpc_error cause, ignored;
    GPC_LOCAL_STRBUF(line);
    va_list args;
    va_start(args, format);
    vsnprintf(cause.message, sizeof cause.message, format, args);
    va_end(args);
    gpc_strbuf_add(&line, "%s: line %u, column %u: %s\n", b->path, at->line, at->column, cause.message);
    /* A bad default would come again for each job. */
    if (strstr(gpc_strbuf_text(&b->errors), gpc_strbuf_text(&line))) return;
    if (b->error_count++ < MAX_ERRORS) gpc_strbuf_append(&b->errors, gpc_strbuf_text(&line), &ignored);
}

gpc_status gpc_batch_new_job(const gpc_batch *b, const gpc_command *command, gpc_job **job, gpc_error *err) {
    return gpc_job_create(b->job->context, b->job->commands, command, job) == GPC_OK ? GPC_OK : GPC_NO_MEMORY(err);
}
