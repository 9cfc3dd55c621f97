/* gpucomp formats. */
#include "commands/job.h"
#include "formats/plot/plot.h"
#include "io/codec.h"

static void describe(const gpc_format *format, gpc_strbuf *out) {
    static const char *const contents[] = {[GPC_VALUES] = "arrays",
                                           [GPC_NEIGHBOUR_LISTS] = "neighbours",
                                           [GPC_PAIR_LIST] = "pairs",
                                           [GPC_ROW_COUNTS] = "counts"};
    void *handle;
    gpc_error why;
    gpc_strbuf_add(out, ".%-12s ", format->extension);
    if (format->module && gpc_module_load(format->module, &handle, &why) != GPC_OK) {
        gpc_strbuf_add(out, "missing: %s\n", why.message);
        return;
    }
    if (format == &gpc_plot_format) {
        gpc_strbuf_add(out, "written by --plot\n");
        return;
    }
    gpc_strbuf_add(out, "read");
    const char *before = "; written with ";
    for (size_t content = 0; content < GPC_COUNT(contents); content++) {
        if (!(format->writes >> content & 1) && !gpc_format_exports(format, (gpc_content)content)) continue;
        gpc_strbuf_add(out, "%s%s", before, contents[content]);
        before = ", ";
    }
    gpc_strbuf_add(out, "\n");
}

static gpc_status run_job(gpc_job *job, gpc_error *err) {
    for (size_t i = 0; gpc_format_at(i); i++) describe(gpc_format_at(i), &job->report);
    for (size_t i = 0; gpc_codec_at(i); i++)
        gpc_strbuf_add(&job->report, "%-13s read%s, around any of these\n", gpc_codec_at(i)->suffix,
                       gpc_codec_at(i)->create ? " and written" : "");
    describe(&gpc_plot_format, &job->report);
    return gpc_strbuf_check(&job->report, err);
}

const gpc_command gpc_cmd_formats = {.info = {"formats", "", "list the file formats, and what this build lacks"},
                                     .id = GPC_FORMATS,
                                     .max_operands = 0,
                                     .run = run_job};
