#include "plan/cost.h"

#include "plan/methods.h"

static const double DRAWING_RATE = 2e8, WRITING_RATE = 2e9; /* values a second on one core, and bytes a second */

/* In each round a cell is indexed for its visits, and for knn also for its homes. The device sorts the rows. */
double gpc_cells_seconds(const gpc_search_request *request, gpc_processor processor, const gpc_search_plan *plan) {
    const double store_rate = 5e8, gpu_sorting = 2e-9, cpu_sorting = 5e-8, border_share = 0.2;
    const gpc_method_info *method = gpc_method_info_of(plan->variant->method);
    const gpc_cells_shape *shape = &plan->cells.shape;
    uint64_t rounds = gpc_max(gpc_ceil_div(request->obs.rows, shape->round_runs * shape->obs_run_rows), 1);
    gpc_search_request cell = *request;
    cell.obs.rows = gpc_ceil_div((uint64_t)((1 + border_share) * (double)request->obs.rows), shape->cells);
    cell.ref.rows = gpc_max(gpc_ceil_div(request->ref.rows, shape->cells), request->problem.k);
    uint64_t passes = request->problem.goal == GPC_NEAREST ? 2 * rounds : rounds;
    double searching = method->seconds(&cell, processor, gpc_ceil_div(cell.ref.rows, plan->ref.tile_rows), passes);
    double sorted_rows = (double)request->ref.rows + 2 * (double)request->obs.rows;
    return (double)shape->cells * searching +
           sorted_rows * (processor.gpu ? gpu_sorting : cpu_sorting / processor.threads) +
           (double)rounds * (double)plan->scratch_bytes / store_rate;
}

double gpc_best_search_seconds(gpc_search_request request, int method, gpc_processor processor) {
    double best = INFINITY;
    for (int m = 0; m < GPC_METHOD_COUNT; m++)
        if (gpc_method_is_candidate((gpc_method)m, method, &request.problem))
            best = gpc_lesser(gpc_method_info_of((gpc_method)m)->seconds(&request, processor, 1, 1), best);
    return best;
}

/* Writing overlaps with drawing, and on a GPU it is all that takes time. */
double gpc_generate_seconds(uint64_t values, gpc_dtype dtype, gpc_processor processor) {
    double writing = (double)values * (double)gpc_dtype_size(dtype) / WRITING_RATE;
    return processor.gpu ? writing : gpc_greater((double)values / DRAWING_RATE * gpc_time_factor(processor), writing);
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
    double each = weights_in_step / (processor.gpu ? card_rate : core_rate) * gpc_time_factor(processor);
    return processor.gpu ? (double)steps * (each + launch_seconds) +
                               (double)sets * weights_in_step * gpc_rates_of(processor)->value
                         : (double)steps * each;
}
