#include "plan/cost.h"

/* Seconds for each unit of work, fitted to scripts/bench's sweep on one AVX2 core and on an H100. */
typedef struct rates {
    double scan_step, scan_start;     /* one column of one pair, and how many columns a pair costs in any case */
    double screen_step, screen_start; /* the same */
    double survivor, survivor_step;   /* a pair that beats a threshold, and each of its columns */
    double list;                      /* one row's start and end, in scan or screen */
    double tree_step;                 /* one column of one point met on a walk */
    double tree_level;                /* one level of one point, built or descended */
    double tree_growth;               /* how many times more points a walk meets for each column */
    double heap;                      /* one level of one neighbour in a walk's heap */
    double value;                     /* one value read, moved and checked */
} rates;

static const rates core = {1.2e-10, 8, 3.7e-11, 8, 1.3e-7, 8e-11, 3e-7, 4.5e-9, 9e-9, 1.7, 1.4e-8, 1.1e-9};
static const rates card = {1.7e-13, 2, 3.1e-15, 58, 1.5e-10, 7.5e-13, 1.3e-8, 1.1e-12, 2.8e-11, 2.7, 1.1e-10, 4.1e-11};

static const double DRAWING_RATE = 2e8, WRITING_RATE = 2e9; /* values a second on one core, and bytes a second */

static const double FRAMING_SECONDS = 3e-6; /* the CPU screen's, for each column */

static double share(gpc_processor processor) { return processor.gpu ? GPC_USUAL_CARD : 1.0 / processor.threads; }

double gpc_row_seconds(const gpc_problem *problem, gpc_processor processor, uint64_t ref_rows) {
    const rates *rate = processor.gpu ? &card : &core;
    double rows = (double)ref_rows, columns = gpc_point_columns(problem), k = gpc_lesser(problem->k, rows);
    double survivors = k * (1 + log(rows / k)), seconds;
    switch (problem->method) {
    case GPC_TREE: {
        /* A walk meets more points with each column; places lie on a surface. */
        double spread = problem->metric.id == GPC_HAVERSINE ? 2 : columns;
        double met = gpc_lesser(rows, 2 * k + 4.5 * pow(rate->tree_growth, spread) * pow(k, 0.55));
        seconds = met * columns * rate->tree_step + k * log2(k) * rate->heap + log2(rows + 1) * rate->tree_level / 4;
        break;
    }
    case GPC_SCREEN:
        seconds = rate->list + rows * (columns + rate->screen_start) * rate->screen_step +
                  survivors * (rate->survivor + columns * rate->survivor_step);
        break;
    default:
        seconds = rate->list + rows * (columns + rate->scan_start) * rate->scan_step +
                  survivors * (rate->survivor * (1 + processor.gpu) + columns * rate->survivor_step);
    }
    return seconds * share(processor);
}

double gpc_search_seconds(const gpc_search_request *request, gpc_processor processor, uint64_t ref_tiles,
                          uint64_t passes) {
    enum { ROWS_TO_FILL_A_CARD = 12000, ROWS_IN_A_PANEL = 128 };
    const gpc_problem *problem = &request->problem;
    const rates *rate = processor.gpu ? &card : &core;
    uint64_t tile_rows = gpc_ceil_div(request->ref.rows, ref_tiles);
    /* Fewer rows than this leave part of the device idle. */
    uint64_t busy = !processor.gpu ? 1 : (problem->method == GPC_TREE ? ROWS_TO_FILL_A_CARD : ROWS_IN_A_PANEL);
    double per_ref_row = problem->columns * rate->value;
    if (problem->method == GPC_SCREEN && !processor.gpu) per_ref_row *= 1.5;
    if (problem->method == GPC_TREE) per_ref_row += log2((double)tile_rows + 1) * rate->tree_level;
    double framing = problem->method == GPC_SCREEN && !processor.gpu ? problem->columns * FRAMING_SECONDS : 0;
    /* Each tile costs a whole walk, but a scan's thresholds carry over. */
    double row_seconds = problem->method == GPC_TREE
                             ? (double)ref_tiles * gpc_row_seconds(problem, processor, tile_rows)
                             : gpc_row_seconds(problem, processor, request->ref.rows) +
                                   (double)(ref_tiles - 1) * rate->list * share(processor);
    return framing + (double)gpc_max(request->obs.rows, busy) * row_seconds +
           (double)passes * (double)request->ref.rows * per_ref_row * share(processor);
}

/* Each cell is indexed twice, and searched by its own rows and some visitors. The host deals the rows out. */
double gpc_cells_seconds(const gpc_search_request *request, gpc_processor processor, const gpc_search_plan *plan) {
    const double visits = 1.3, scratch_rate = 5e8, dealing_alone = 2e-8, dealing_shared = 1e-7;
    gpc_search_request cell = *request;
    cell.obs.rows = gpc_ceil_div(request->obs.rows, plan->ref.tiles);
    cell.ref.rows = gpc_max(gpc_ceil_div(request->ref.rows, plan->ref.tiles), request->problem.k);
    double rows = (double)request->ref.rows + 2 * (double)request->obs.rows;
    return (double)plan->ref.tiles * visits *
               gpc_search_seconds(&cell, processor, gpc_ceil_div(cell.ref.rows, plan->ref.tile_rows), 2) +
           rows * (dealing_alone + dealing_shared / processor.threads) + (double)plan->scratch_bytes / scratch_rate;
}

double gpc_best_search_seconds(gpc_search_request request, int method, gpc_processor processor) {
    double best = INFINITY;
    for (int m = 0; m < GPC_METHOD_COUNT; m++) {
        gpc_error ignored;
        request.problem.method = (gpc_method)m;
        if ((method == GPC_UNSET || method == m) && gpc_method_serves(&request.problem, &ignored) == GPC_OK)
            best = gpc_lesser(gpc_search_seconds(&request, processor, 1, 1), best);
    }
    return best;
}

/* Writing overlaps with drawing, and on a GPU it is all that takes time. */
double gpc_generate_seconds(uint64_t values, gpc_dtype dtype, gpc_processor processor) {
    double writing = (double)values * (double)gpc_dtype_size(dtype) / WRITING_RATE;
    return processor.gpu ? writing : gpc_greater((double)values / DRAWING_RATE * share(processor), writing);
}

/* A particle's steps come one after another, and long paths leave room for few particles at a time. */
double gpc_brownian_seconds(gpc_brownian_request r, gpc_processor processor) {
    const double card_rate = 3e11, thread_rate = 2e7, tile_bytes = 5e8;
    double particles = (double)r.particles, moves = particles * (double)r.columns * (double)r.steps;
    double abreast = gpc_greater(gpc_lesser(particles, tile_bytes / (double)r.path_bytes), 1);
    double rate = processor.gpu ? gpc_lesser(card_rate / GPC_USUAL_CARD, thread_rate * abreast * (double)r.columns)
                                : DRAWING_RATE * gpc_lesser(processor.threads, abreast);
    return gpc_greater(moves / rate, particles * (double)r.path_bytes / WRITING_RATE);
}

/* Reading each set costs both alike; a GPU must also take it in. */
double gpc_filter_seconds(double weights_in_step, uint64_t steps, uint64_t sets, gpc_processor processor) {
    const double core_rate = 1.5e9, card_rate = 6e11, launch_seconds = 1e-5;
    double each = weights_in_step / (processor.gpu ? card_rate : core_rate) * share(processor);
    return processor.gpu ? (double)steps * (each + launch_seconds) + (double)sets * weights_in_step * card.value
                         : (double)steps * each;
}
