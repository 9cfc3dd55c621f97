#include "runtime/stats.h"

#include "base/numbers.h"
#include "base/system.h"

#include <inttypes.h>

void gpc_stats_merge(gpc_stats *stats, gpc_work_done work) {
    stats->work.bytes_read += work.bytes_read;
    stats->work.exact_pairs += work.exact_pairs;
    stats->work.gpus += work.gpus;
    stats->work.bound_breached |= work.bound_breached;
}

static void add_further_devices(const gpc_stats *stats, gpc_strbuf *out) {
    for (size_t i = 1; i < stats->device_count; i++) gpc_strbuf_add(out, ",%s", stats->devices[i]->name);
}

void gpc_stats_summarise(const gpc_stats *stats, double seconds, gpc_strbuf *out) {
    if (stats->ranks) {
        gpc_strbuf_add(out, " on %u ranks, %u with a GPU, in %.2f s", stats->ranks, stats->work.gpus, seconds);
        return;
    }
    gpc_strbuf_add(out, " on %s (%s)", stats->devices[0]->name, stats->devices[0]->description);
    add_further_devices(stats, out);
    gpc_strbuf_add(out, " in %.*f s", seconds < 0.1 ? 3 : 2, seconds);
}

/* JSON has no word for a number that is not finite, so such a figure is left out. */
static void add_figure(gpc_strbuf *out, const char *key, double value) {
    char text[GPC_NUMBER_CHARS + 1];
    *gpc_write_double(text, value) = 0;
    if (isfinite(value)) gpc_strbuf_add(out, "  \"%s\": %s,\n", key, text);
}

static void add_distances(gpc_strbuf *out, gpc_summary distances) {
    if (!distances.count) return;
    add_figure(out, "mean_distance", distances.sum / (double)distances.count);
    add_figure(out, "rms_distance", sqrt(distances.squares / (double)distances.count));
    add_figure(out, "max_distance", distances.largest);
}

void gpc_stats_write_json(const gpc_stats *stats, gpc_context *context, double seconds, gpc_strbuf *out) {
    gpc_strbuf_add(out, "{\n  \"format_version\": 1,\n  \"device\": \"%s", stats->devices[0]->name);
    add_further_devices(stats, out);
    gpc_strbuf_add(out, "\",\n  \"method\": \"%s\",\n", stats->method);
    gpc_strbuf_add(out, "  \"obs_tiles\": %" PRIu64 ",\n  \"ref_tiles\": %" PRIu64 ",\n", stats->obs_tiles,
                   stats->ref_tiles);
    gpc_strbuf_add(out, "  \"bytes_read\": %" PRIu64 ",\n  \"exact_pairs\": %" PRIu64 ",\n", stats->work.bytes_read,
                   stats->work.exact_pairs);
    if (stats->ranks)
        gpc_strbuf_add(out, "  \"ranks\": %u,\n  \"gpu_ranks\": %u,\n  \"shared_out\": \"%s\",\n", stats->ranks,
                       stats->work.gpus, stats->splits_ref ? "ref" : "obs");
    if (stats->has_pairs) gpc_strbuf_add(out, "  \"pairs\": %" PRIu64 ",\n", stats->pairs);
    if (stats->components) gpc_strbuf_add(out, "  \"components\": %" PRIu64 ",\n", stats->components);
    if (stats->has_recall) add_figure(out, "recall", stats->recall);
    add_distances(out, stats->distances);
    gpc_strbuf_add_decimal(out, "resumed_fraction", stats->resumed_fraction);
    gpc_strbuf_add_decimal(out, "seconds", seconds);
    gpc_strbuf_add_decimal(out, "gpu_seconds",
                           stats->times_kernels ? gpc_context_kernel_seconds(context) - stats->kernel_seconds_before
                                                : 0);
    gpc_strbuf_add(out, "  \"peak_host_bytes\": %" PRIu64 ",\n  \"peak_device_bytes\": %zu\n}\n",
                   gpc_peak_resident_bytes(), stats->device_bytes);
}
