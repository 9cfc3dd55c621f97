#include "cli/progress.h"

#include <string.h>
#include <time.h>

enum { BAR_CELLS = 24, LINE_BYTES = 160 };

static void write_time_left(char *to, size_t size, double seconds) {
    long whole = seconds < 1e9 ? (long)seconds + 1 : 1000000000;
    if (whole < 3600)
        snprintf(to, size, ", %ld:%02ld left", whole / 60, whole % 60);
    else
        snprintf(to, size, ", %ld:%02ld:%02ld left", whole / 3600, whole / 60 % 60, whole % 60);
}

double gpc_meter_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void gpc_meter_update(gpc_meter *meter, double now, const char *stage, double done, double total, const char *unit) {
    const double interval = meter->width ? 0.2 : 60;
    if (!meter->stage) meter->next_update = now + interval;
    if (!meter->stage || strcmp(stage, meter->stage) != 0) meter->began = now;
    meter->stage = stage;
    if (now < meter->next_update) return;
    meter->next_update = now + interval;

    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    double elapsed = now - meter->began, share = total > 0 ? done / total : 0, rate = elapsed > 0 ? done / elapsed : 0;
    size_t prefix = 0;
    for (; rate >= 1000 && prefix < 4; prefix++) rate /= 1000;
    char bar[BAR_CELLS + 4] = "", left[48] = "", line[LINE_BYTES];
    if (meter->width && total > 0) {
        snprintf(bar, sizeof bar, " [%*s]", BAR_CELLS, "");
        memset(bar + 2, '#', (size_t)((share < 1 ? share : 1) * BAR_CELLS));
    }
    if (rate > 0 && total > 0) write_time_left(left, sizeof left, elapsed * (total - done) / done);
    char percent[16] = "";
    if (total > 0) snprintf(percent, sizeof percent, " %d%%", (int)(100 * share));
    snprintf(line, sizeof line, "%s%s%s, %.1f%s %s/s%s", stage, bar, percent, rate, prefixes[prefix], unit, left);
    if (meter->width)
        fprintf(meter->to, "\r%.*s\033[K", meter->width - 1, line);
    else
        fprintf(meter->to, "gpucomp: %s\n", line);
    meter->drawn = meter->width > 0;
}

void gpc_meter_clear(gpc_meter *meter) {
    if (meter->drawn) fputs("\r\033[K", meter->to);
    meter->drawn = false;
}
