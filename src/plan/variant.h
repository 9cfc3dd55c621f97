/* Methods, and their variants. A method is an algorithm that users can name. A variant is one back end's kernels for a
 * method; there may be several, such as one for a family of cards and one for all. */
#pragma once

#include "core/filter_ops.h"

GPC_C_BEGIN

/* The table of methods. Each row NAME is described by NAME_method in plan/methods.c. */
#define GPC_METHODS(X) X(SCAN, scan) X(TREE, tree) X(SCREEN, screen)

#define GPC_METHOD_ID(id, name) GPC_##id,
typedef enum gpc_method { GPC_METHODS(GPC_METHOD_ID) } gpc_method;
#define GPC_METHOD_ROW(id, name) GPC_METHOD_ROW_##id,
enum { GPC_METHODS(GPC_METHOD_ROW) GPC_METHOD_COUNT };

/* The methods' names, in the table's order and ended by NULL. */
extern const char *const gpc_method_names[];

/* A card's speed, where that of the card in plan/rates.h is 1. `tensor` is 0 without tensor cores. All are 0 for a card
 * that has not been measured. */
typedef struct gpc_card_speed {
    double float32, float64, tensor;
} gpc_card_speed;

/* What the planner and the variants need to know of a device. */
typedef struct gpc_device_traits {
    int capability;        /* CUDA's compute capability as 10 * major + minor, or 0 for the CPU. */
    bool portable_kernels; /* The user rules out kernels that only one family of cards runs. */
    gpc_card_speed speed;
} gpc_device_traits;

/* The planner's part of a variant. A back end's row starts with this, and adds the functions that index and search.
 * The three sizes are bytes of device memory. They are pure functions, and never fall as the rows grow. */
typedef struct gpc_variant {
    gpc_method method;
    /* Whether it can run this problem on this device. NULL means always. */
    bool (*usable)(gpc_device_traits device, const gpc_problem *problem);
    /* The index of a REF tile. */
    size_t (*index_bytes)(const gpc_problem *problem, uint32_t ref_rows);
    /* The work space for building that index. */
    size_t (*index_work_bytes)(const gpc_problem *problem, uint32_t ref_rows, unsigned threads);
    /* The work space for searching with an OBS tile. */
    size_t (*search_work_bytes)(const gpc_problem *problem, uint32_t obs_rows, unsigned threads);
    /* It can store finished lists straight into a caller's arrays, which spares a pass over them. */
    bool writes_fields;
    /* Its index depends on gpc_copies_kept. */
    bool drops_copies;
    gpc_row_order row_order;
} gpc_variant;

/* A back end's variants. */
typedef struct gpc_variant_table {
    const gpc_variant *const *rows; /* The fastest of each method comes first. NULL ends them. */
    /* The buffer that a radius search fills in place of top-k lists, with room for `capacity` pairs. */
    size_t (*pair_buffer_bytes)(const gpc_problem *problem, uint32_t obs_rows, uint32_t capacity);
    /* The work space for sorting so many keys. It never falls as they grow. */
    size_t (*sort_work_bytes)(uint32_t count, unsigned threads);
    /* The work space for the OBS rows that go through postings. */
    size_t (*postings_work_bytes)(const gpc_problem *problem, uint32_t obs_rows, unsigned threads);
} gpc_variant_table;

/* The first usable variant of `method`, or NULL. */
const gpc_variant *gpc_choose_variant(const gpc_variant_table *table, gpc_method method, gpc_device_traits device,
                                      const gpc_problem *problem);

GPC_C_END
