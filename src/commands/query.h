/* What knn, radius and recall share: they check a question, plan it, and tell of the result. search.h does the work. */
#pragma once

#include "search/search.h"

typedef struct gpc_query {
    gpc_run run;
    gpc_search_request request;
    gpc_search search;
    struct gpc_query *helpers; /* one for each further device */
} gpc_query;

typedef gpc_status gpc_answer(gpc_query *query, gpc_error *err);
/* Runs `answer` on a query whose inputs are open. */
gpc_status gpc_query_run(gpc_job *job, gpc_goal goal, gpc_answer *answer, gpc_error *err);
/* Plans for k neighbours and, but for a dry run, searches. */
gpc_status gpc_query_search(gpc_query *query, uint64_t k, gpc_error *err);
/* Plans for the run's device. */
gpc_status gpc_query_place(gpc_query *query, gpc_error *err);
/* muster.c: the same for all of several devices, or for a rank. The second adds up what the devices did, and closes
 * them. */
gpc_status gpc_query_muster(gpc_query *query, gpc_error *err);
void gpc_query_dismiss(gpc_query *query);
/* `budget` is the whole process's. */
gpc_status gpc_query_plan_member(gpc_query *query, gpc_budget budget, gpc_page *page, gpc_error *err);
/* Publishes the outputs, and starts the summary. */
gpc_status gpc_query_finish(gpc_query *query, gpc_error *err);
