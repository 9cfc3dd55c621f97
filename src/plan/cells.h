/* Plans a search in spatial cells. */
#pragma once

#include "plan/plan.h"

/* Gives false if no cells fit the budget. */
bool gpc_plan_cells(gpc_search_plan *plan, const gpc_search_request *request, gpc_budget budget,
                    const gpc_variant *variant, unsigned threads);

/* Gives a shape as many runs in a round as the plan's memory for tables and its scratch allow, and at least one. */
void gpc_fit_round(const gpc_search_plan *plan, gpc_cells_shape *shape);

/* Whether spatial cells can serve a search at all. */
bool gpc_cells_serve(const gpc_search_request *request);
