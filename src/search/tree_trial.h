/* A trial of the tree on samples of both inputs.
 *
 * Beyond narrow points, the tree is far slower than the screen on data that fills its columns, and far faster on data
 * that lies near a line, a surface or a few clusters. Shapes do not tell which, so the trial counts the points that
 * walks meet in a sample of REF and in a part of that sample. The planner extends the growth between the two to all of
 * REF. Growth slows as a tree gets larger, so that errs against the tree. */
#pragma once

#include "search/state.h"

/* Fills search->request.tree_trial, if the tree could be chosen and the search is long enough to repay a trial. */
gpc_status gpc_try_tree(gpc_search *search, gpc_error *err);
