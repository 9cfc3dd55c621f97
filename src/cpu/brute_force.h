/* What scan and screen share on the CPU. A task takes a group of OBS rows through a stretch of REF, one panel at a
 * time, so that what a panel costs to fetch is paid once for the group. */
#pragma once

#include "cpu/kernels.h"

enum { GPC_MAX_IN_GROUP = 16 * GPC_STRIP_ROWS };

typedef struct gpc_group {
    const gpc_cpu *cpu;
    const gpc_tile_pair *tile_pair;
    gpc_points obs, ref;
    uint32_t first, count; /* its OBS rows */
    double *points;        /* those rows */
    double *panel;
    void *room; /* the method's own */
    gpc_heap heaps[GPC_MAX_IN_GROUP];
    gpc_net net; /* for radius, where the heaps only hold the reach */
} gpc_group;

typedef struct gpc_sweeper {
    uint32_t (*group_rows)(const gpc_problem *problem);
    size_t (*room_bytes)(const gpc_problem *problem, uint32_t group_rows);
    /* `begin` is a multiple of GPC_PANEL_ROWS. Returns how many keys it computed. */
    uint64_t (*search)(gpc_group *group, uint32_t begin, uint32_t end);
} gpc_sweeper;

extern const gpc_sweeper gpc_scan_sweeper, gpc_screen_sweeper;

size_t gpc_sweep_work(const gpc_sweeper *sweeper, const gpc_problem *problem, uint32_t obs_rows, unsigned threads);
uint64_t gpc_sweep(const gpc_sweeper *sweeper, const gpc_cpu *cpu, const gpc_tile_pair *tile_pair);

/* In scan.c: widens the REF rows from `first` into group->panel, and offers that panel to one of the group. */
void gpc_group_fill_panel(gpc_group *group, uint32_t first);
void gpc_group_scan_panel(gpc_group *group, uint32_t member, uint32_t first);

static inline void gpc_group_offer(gpc_group *group, uint32_t member, double key, uint32_t row) {
    gpc_heap *heap = &group->heaps[member];
    uint32_t obs = group->first + member;
    if (!gpc_heap_wants(heap, key, row)) return;
    if (group->tile_pair->problem.goal != GPC_NEAREST) {
        if (gpc_tile_pair_catches(group->tile_pair, obs, row, key)) gpc_net_add(&group->net, obs, row, key);
    } else if (row != gpc_own_row(group->tile_pair, obs)) {
        gpc_heap_take(heap, key, row);
    }
}
