/* The measured speeds behind the cost model. */
#pragma once

#include "plan/variant.h"

#define GPC_USUAL_CARD 3.0 /* A usual card is taken to be this many times as slow as the one that was measured. */

/* The device that a time is estimated for. */
typedef struct gpc_processor {
    bool gpu;
    unsigned threads;
    gpc_card_speed speed; /* Of a GPU that is open. Any other is taken to be a usual card. */
} gpc_processor;

/* Seconds for each unit of work, fitted to scripts/bench's sweep on one AVX2 core and on an H100. */
typedef struct gpc_rates {
    double scan_step, scan_start;     /* One column of one pair; and a pair's fixed cost, counted in columns. */
    double screen_step, screen_start; /* The same for the screen. */
    double survivor, survivor_step;   /* A pair that beats a threshold, and each of its columns. */
    double list;                      /* Starting and finishing one OBS row, in the scan or the screen. */
    double tree_step;                 /* One column of one point that a tree walk meets. */
    double wide_point;  /* One point that is not narrow, with its share of the boxes, whatever its columns. */
    double tree_level;  /* One level of one point, built or descended. */
    double tree_growth; /* How many times more points a walk meets for each further column. */
    double heap;        /* One level of one neighbour in a walk's heap. */
    double shift;       /* One entry of a GPU's sorted list, for each pair that enters it. */
    double later_tile;  /* What a GPU's walk costs more where its list already holds another REF tile's rows. */
    double tile_pair;   /* The launches and waits of one more tree search on a GPU, on any card. */
    double value;       /* One value read, moved and checked. */
} gpc_rates;

/* The rates of one core, or of the card that was measured. */
static inline const gpc_rates *gpc_rates_of(gpc_processor processor) {
    static const gpc_rates core = {.scan_step = 1.2e-10,
                                   .scan_start = 8,
                                   .screen_step = 3.7e-11,
                                   .screen_start = 8,
                                   .survivor = 1.3e-7,
                                   .survivor_step = 8e-11,
                                   .list = 3e-7,
                                   .tree_step = 4.5e-9,
                                   .wide_point = 2.5e-8,
                                   .tree_level = 9e-9,
                                   .tree_growth = 1.7,
                                   .heap = 1.4e-8,
                                   .value = 1.1e-9};
    static const gpc_rates card = {.scan_step = 1.7e-13,
                                   .scan_start = 2,
                                   .screen_step = 3.1e-15,
                                   .screen_start = 58,
                                   .survivor = 1.5e-10,
                                   .survivor_step = 7.5e-13,
                                   .list = 1.3e-8,
                                   .tree_step = 6e-13,
                                   .wide_point = 2.2e-11,
                                   .tree_level = 6e-12,
                                   .tree_growth = 2.5,
                                   .heap = 8e-12,
                                   .shift = 9e-14,
                                   .later_tile = 6e-10,
                                   .tile_pair = 2.5e-4,
                                   .value = 4.1e-11};
    return processor.gpu ? &card : &core;
}

/* The factor from a time at those rates to the time on all of the processor's threads, or on its card. */
static inline double gpc_time_factor(gpc_processor processor) {
    if (!processor.gpu) return 1.0 / processor.threads;
    return processor.speed.float32 ? 1 / processor.speed.float32 : GPC_USUAL_CARD;
}

/* The same for the screen's products. Without tensor cores, a card takes longer for them than for the scan. */
static inline double gpc_product_time_factor(gpc_processor processor) {
    const double without_tensor_cores = 64;
    if (processor.speed.tensor) return 1 / processor.speed.tensor;
    return gpc_time_factor(processor) * (processor.speed.float32 ? without_tensor_cores : 1);
}

/* The same for work that keeps the measured card's float64 units busy for `share` of its time. */
static inline double gpc_float64_time_factor(gpc_processor processor, double share) {
    return gpc_greater(processor.speed.float64 ? share / processor.speed.float64 : 0, gpc_time_factor(processor));
}
