#include "support.h"

#include "plan/plan.h"

#include <stdlib.h>

static gpc_search_request request_of(double obs, double ref, uint32_t columns, uint32_t k) {
    return (gpc_search_request){{.columns = columns, .k = k}, {(uint64_t)obs, GPC_F32}, {(uint64_t)ref, GPC_F32}};
}

static gpc_budget card(uint64_t bytes) {
    return (gpc_budget){
        .variants = &gpc_cpu_variants, .gpu = true, .host_bytes = 8 * GPC_GIB, .device_bytes = bytes, .threads = 8};
}

static gpc_search_plan plan_for(gpc_search_request request, gpc_budget budget) {
    gpc_search_plan plan;
    gpc_error err;
    cr_assert_eq(gpc_plan_search(&plan, request, GPC_UNSET, budget, &err), GPC_OK, "%s", err.message);
    return plan;
}

Test(plan, a_ref_that_fits_stays) {
    gpc_search_plan plan = plan_for(request_of(1e11, 1e6, 3, 1), card(GPC_GIB));
    cr_expect(plan.ref_resident && plan.ref.tiles == 1 && plan.obs.tiles > 1 && plan.variant->method == GPC_TREE);
}

Test(plan, a_huge_ref_streams_once_past_a_small_obs) {
    gpc_search_plan plan = plan_for(request_of(1e4, 1e11, 128, 100), card(GPC_GIB));
    cr_expect(!plan.ref_resident && plan.obs.tiles == 1 && plan.ref.tiles > 1 && plan.pipeline.workers > 1);
}

Test(plan, when_neither_fits_obs_gets_most_of_the_memory) {
    gpc_search_plan plan = plan_for(request_of(1e9, 1e9, 128, 10), card(GPC_GIB));
    cr_expect(!plan.ref_resident && plan.obs.tile_bytes + plan.obs.kept_bytes > GPC_GIB / 3);
}

Test(plan, huge_clouds_go_into_cells) {
    gpc_search_plan plan = plan_for(request_of(8e10, 8e10, 3, 1), card(6 * GPC_GIB));
    cr_expect(plan.cell_levels > 0 && plan.scratch_bytes > 1000 * GPC_GIB);
    cr_expect_geq((uint64_t)plan.ref.tile_rows << plan.cell_levels, 8e10);
    cr_expect_eq(plan_for(request_of(1e3, 8e10, 3, 1), card(6 * GPC_GIB)).cell_levels, 0);
}

/* A card's walks are so quick that only the cost of each pair of tiles shows how slow streaming would be. */
Test(plan, many_small_tiles_lose_to_spatial_cells_on_a_fast_card) {
    gpc_budget budget = card(32 * GPC_MIB);
    budget.traits.speed = (gpc_card_speed){1, 1, 1};
    cr_expect_gt(plan_for(request_of(6e7, 6e7, 3, 1), budget).cell_levels, 0);
}

Test(plan, a_few_rows_are_not_worth_a_tree) {
    cr_expect_neq(plan_for(request_of(3, 1e9, 3, 1), card(80 * GPC_GIB)).variant->method, GPC_TREE);
}

static bool needs_capability_90(gpc_device_traits device, const gpc_problem *problem) {
    return device.capability == 90;
}

Test(plan, the_first_usable_variant_is_recorded) {
    gpc_search_request request = request_of(1e4, 1e6, 128, 10);
    const gpc_variant *general =
        gpc_choose_variant(&gpc_cpu_variants, GPC_SCREEN, (gpc_device_traits){0}, &request.problem);
    gpc_variant special = *general;
    special.usable = needs_capability_90;
    gpc_budget budget = card(GPC_GIB);
    budget.variants = &(gpc_variant_table){.rows = (const gpc_variant *[]){&special, general, NULL}};
    cr_expect(plan_for(request, budget).variant == general);
    budget.traits.capability = 90;
    cr_expect(plan_for(request, budget).variant == &special);
}

Test(plan, a_card_without_tensor_cores_screens_only_when_asked) {
    gpc_search_request request = request_of(1e5, 1e6, 128, 10);
    gpc_budget budget = card(6 * GPC_GIB);
    budget.traits.speed = (gpc_card_speed){.float32 = 0.08, .float64 = 0.005, .tensor = 0.05};
    cr_expect_eq(plan_for(request, budget).variant->method, GPC_SCREEN);
    budget.traits.speed.tensor = 0;
    gpc_search_plan scan = plan_for(request, budget), screen;
    gpc_error err;
    cr_assert_eq(gpc_plan_search(&screen, request, GPC_SCREEN, budget, &err), GPC_OK);
    cr_expect(scan.variant->method == GPC_SCAN && screen.variant->method == GPC_SCREEN &&
              screen.seconds > scan.seconds);
}

Test(plan, times_follow_the_speed_of_the_card) {
    gpc_search_request request = request_of(1e7, 1e7, 3, 16);
    gpc_budget budget = card(80 * GPC_GIB);
    budget.traits.speed = (gpc_card_speed){1, 1, 1};
    double seconds = plan_for(request, budget).seconds;
    budget.traits.speed = (gpc_card_speed){0.25, 0.25, 0.25};
    cr_expect_float_eq(plan_for(request, budget).seconds, 4 * seconds, 1e-9);
    budget.traits.speed.float64 /= 32;
    cr_expect_gt(plan_for(request, budget).seconds, 4.5 * seconds);
}

Test(plan, overrides_are_followed) {
    gpc_budget budget = card(GPC_GIB);
    budget.obs_tile = 7;
    budget.ref_tile = 97;
    budget.streams = 5;
    gpc_search_plan plan = plan_for(request_of(100, 1000, 3, 1), budget);
    cr_expect(plan.obs.tile_rows == 7 && plan.obs.tiles == 15 && plan.ref.tile_rows == 97 &&
              plan.pipeline.workers == 5);
}

Test(plan, ordinary_shapes_fit_in_32M) {
    const uint32_t shapes[][2] = {{2, 1}, {3, 100}, {128, 100}, {4096, 1000}, {16, 100000}};
    for (size_t i = 0; i < 2 * GPC_COUNT(shapes); i++) {
        gpc_budget budget = {.variants = &gpc_cpu_variants,
                             .gpu = i % 2,
                             .host_bytes = 32 * GPC_MIB,
                             .device_bytes = 32 * GPC_MIB,
                             .threads = 128};
        cr_expect_leq(plan_for(request_of(1e10, 1e10, shapes[i / 2][0], shapes[i / 2][1]), budget).pipeline.host_bytes,
                      32 * GPC_MIB);
    }
}

static uint64_t any_size(rng *r, int max_bits) { return (uint64_t)exp2(uniform(r) * max_bits); }

static void expect_sound(const gpc_search_plan *plan, const gpc_search_request *request, const gpc_budget *budget) {
    const gpc_pipeline_plan *pipeline = &plan->pipeline;
    cr_assert(pipeline->host_bytes <= budget->host_bytes);
    cr_assert(pipeline->device_bytes <= (budget->gpu ? budget->device_bytes : pipeline->host_bytes));
    cr_assert(pipeline->workers_offset + pipeline->workers * pipeline->worker_bytes <= pipeline->device_bytes);
    cr_assert(plan->obs.tiles == gpc_ceil_div(request->obs.rows, plan->obs.tile_rows));
    if (plan->cell_levels) return;
    cr_assert(plan->ref.tiles == gpc_ceil_div(request->ref.rows, plan->ref.tile_rows));
    cr_assert(!plan->ref_resident || plan->ref.tiles == 1);
    cr_assert(!budget->gpu || pipeline->staging_bytes >= request->problem.columns * sizeof(float));
}

Test(plan, any_job_fits_its_budget_or_is_told_the_least_that_works) {
    rng r = {1};
    int refusals = 0;
    for (int i = 0; i < 3000; i++) {
        gpc_search_request request = request_of((double)any_size(&r, 40) - 1, (double)any_size(&r, 40),
                                                (uint32_t)any_size(&r, i % 2 ? 3 : 20), 1);
        request.problem.k = (uint32_t)gpc_min(any_size(&r, 24), request.ref.rows);
        gpc_budget budget = {.variants = &gpc_cpu_variants,
                             .gpu = i % 3,
                             .host_bytes = any_size(&r, 22) << 16,
                             .device_bytes = any_size(&r, 22) << 16,
                             .threads = between(&r, 1, 200)};
        gpc_search_plan plan;
        gpc_error err;
        for (int tries = 0; gpc_plan_search(&plan, request, GPC_UNSET, budget, &err) != GPC_OK; tries++) {
            cr_assert_lt(tries, 2, "%s", err.message); /* each cap once */
            uint64_t *cap = strstr(err.message, "--device-memory") ? &budget.device_bytes : &budget.host_bytes;
            *cap = strtoull(strrchr(err.message, ' '), NULL, 10) * GPC_MIB;
            refusals++;
        }
        expect_sound(&plan, &request, &budget);
    }
    cr_expect_gt(refusals, 100);
}
