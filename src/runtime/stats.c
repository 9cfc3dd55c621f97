#include "runtime/stats.h"

#include "base/system.h"

#include <inttypes.h>

void gpc_stats_merge(gpc_stats *stats, gpc_work_done work) {
    stats->work.bytes_read += work.bytes_read;
    stats->work.exact_pairs += work.exact_pairs;
    stats->work.gpus += work.gpus;
    stats->work.bound_breached |= work.bound_breached;
}

static void add_further_devices(const gpc_stats *stats, gpc_page *page) {
    for (size_t i = 1; i < stats->device_count; i++) gpc_page_add(page, ",%s", stats->devices[i]->name);
}

void gpc_stats_summarise(const gpc_stats *stats, double seconds, gpc_page *page) {
    if (stats->ranks) {
        gpc_page_add(page, " on %u ranks, %u with a GPU, in %.2f s", stats->ranks, stats->work.gpus, seconds);
        return;
    }
    gpc_page_add(page, " on %s (%s)", stats->devices[0]->name, stats->devices[0]->description);
    add_further_devices(stats, page);
    gpc_page_add(page, " in %.*f s", seconds < 0.1 ? 3 : 2, seconds);
}

void gpc_stats_write_json(const gpc_stats *stats, gpc_context *context, double seconds, gpc_page *page) {
    gpc_page_add(page, "{\n  \"format_version\": 1,\n  \"device\": \"%s", stats->devices[0]->name);
    add_further_devices(stats, page);
    gpc_page_add(page, "\",\n  \"method\": \"%s\",\n", stats->method);
    gpc_page_add(page, "  \"obs_tiles\": %" PRIu64 ",\n  \"ref_tiles\": %" PRIu64 ",\n", stats->obs_tiles,
                 stats->ref_tiles);
    gpc_page_add(page, "  \"bytes_read\": %" PRIu64 ",\n  \"exact_pairs\": %" PRIu64 ",\n", stats->work.bytes_read,
                 stats->work.exact_pairs);
    if (stats->ranks)
        gpc_page_add(page, "  \"ranks\": %u,\n  \"gpu_ranks\": %u,\n  \"shared_out\": \"%s\",\n", stats->ranks,
                     stats->work.gpus, stats->splits_ref ? "ref" : "obs");
    if (stats->has_pairs) gpc_page_add(page, "  \"pairs\": %" PRIu64 ",\n", stats->pairs);
    gpc_page_add_decimal(page, "resumed_fraction", stats->resumed_fraction);
    gpc_page_add_decimal(page, "seconds", seconds);
    gpc_page_add_decimal(page, "gpu_seconds",
                         stats->times_kernels ? gpc_context_kernel_seconds(context) - stats->kernel_seconds_before : 0);
    gpc_page_add(page, "  \"peak_host_bytes\": %" PRIu64 ",\n  \"peak_device_bytes\": %zu\n}\n",
                 gpc_peak_resident_bytes(), stats->device_bytes);
}
