#include "table/histogram.h"

#include "base/sort.h"

enum { MIN_SAMPLES = 20, MAX_BINS = 10, BAR_CELLS = 40 };

void gpc_histogram_add(gpc_histogram *h, const gpc_neighbour *items, uint64_t first, size_t count) {
    uint64_t step = gpc_histogram_step(h);
    for (uint64_t at = gpc_round_up(first, step); at < first + count; at += step)
        gpc_histogram_take(h, items[at - first]);
}

void gpc_histogram_merge(gpc_histogram *h, const gpc_histogram *other) {
    memcpy(h->samples + h->count, other->samples, other->count * sizeof *h->samples);
    h->count += other->count;
}

/* 1, 2 or 5 times a power of ten. */
static double round_width(double least) {
    double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

/* The bins span all but the highest hundredth, so that an outlier cannot crush them. The last one is open. */
void gpc_histogram_draw(gpc_histogram *h, const char *title, gpc_strbuf *out) {
    if (h->count < MIN_SAMPLES) return;
    gpc_sort_doubles(h->samples, h->count);
    double low = h->samples[0], high = h->samples[h->count - 1 - h->count / 100];
    if (high - low <= 1e-9 * fabs(high) + 1e-300) return;
    double width = round_width((high - low) / (MAX_BINS - 1)), first = floor(low / width);
    size_t counts[MAX_BINS] = {0}, bins = gpc_min((size_t)(floor(high / width) - first) + 1, MAX_BINS), most = 1;
    for (size_t i = 0; i < h->count; i++)
        most = gpc_max(most, ++counts[(size_t)gpc_lesser(floor(h->samples[i] / width) - first, (double)bins - 1)]);
    gpc_strbuf_add(out, "%s%s:\n", title, h->rows > GPC_HISTOGRAM_SAMPLES ? ", in a sample of the rows" : "");
    for (size_t bin = 0; bin < bins; bin++) {
        char bar[BAR_CELLS + 1] = "";
        memset(bar, '#', gpc_ceil_div(counts[bin] * BAR_CELLS, most));
        gpc_strbuf_add(out, "  from %-12.11g %5.1f%% %s\n", (first + (double)bin) * width,
                       100.0 * (double)counts[bin] / (double)h->count, bar);
    }
}
