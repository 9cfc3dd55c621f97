/* Searches cell after cell, each as a block of the executor. */
#pragma once

#include "search/cells/cells.h"

/* Searches the queries of GPC_HOME_QUERIES, which makes the border queries, or those of GPC_BORDER_QUERIES. Both add
 * lists to GPC_RESULTS. */
gpc_status gpc_cells_search_queries(gpc_cells_search *c, gpc_store queries, gpc_error *err);
