/* scan on the CPU: every key in float64. */
#include "cpu/brute_force.h"

enum { GROUP_BYTES = 256 << 10 };

static uint32_t group_rows(const gpc_problem *problem) {
    size_t row_bytes = gpc_point_columns(problem) * sizeof(double) + problem->k * sizeof(gpc_topk_entry);
    return (uint32_t)gpc_clamp(GROUP_BYTES / row_bytes, problem->k > 1024 ? 1 : 8, 64);
}

/* A short panel repeats its last row. */
GPC_INLINE void fill_panel(double *panel, const gpc_points *ref, gpc_dtype dtype, uint32_t first) {
    for (uint32_t r = 0; r < GPC_PANEL_ROWS; r++) {
        uint32_t row = (uint32_t)gpc_min(first + r, ref->rows - 1);
        double scale = gpc_point_scale(ref, row);
        for (size_t c = 0, start = (size_t)row * ref->columns; c < ref->columns; c++)
            panel[c * GPC_PANEL_ROWS + r] = gpc_value(ref->values, dtype, start + c) * scale;
    }
}

void gpc_group_fill_panel(gpc_group *group, uint32_t first) {
#define FILL(dtype) fill_panel(group->panel, &group->ref, dtype, first)
    GPC_WITH_DTYPE(group->ref.dtype, FILL)
}

void gpc_group_scan_panel(gpc_group *group, uint32_t member, uint32_t first) {
    double keys[GPC_PANEL_ROWS];
    uint32_t marks = group->cpu->kernels->panel_keys(group->tile_pair->problem.metric.id,
                                                     group->points + (size_t)member * group->obs.columns, group->panel,
                                                     group->obs.columns, group->heaps[member].worst_key, keys);
    for (; marks; marks &= marks - 1) {
        uint32_t r = gpc_lowest_bit(marks);
        if (first + r < group->ref.rows) gpc_group_offer(group, member, keys[r], first + r);
    }
}

static uint64_t search(gpc_group *group, uint32_t begin, uint32_t end) {
    for (uint32_t first = begin; first < end && !gpc_cpu_cancelled(group->cpu); first += GPC_PANEL_ROWS) {
        gpc_group_fill_panel(group, first);
        for (uint32_t member = 0; member < group->count; member++) gpc_group_scan_panel(group, member, first);
    }
    return (uint64_t)group->count * (end - begin);
}

const gpc_sweeper gpc_scan_sweeper = {group_rows, NULL, search};
