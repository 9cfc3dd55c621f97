/* Summarises results that lie on the host. */
#pragma once

#include "base/thread_pool.h"
#include "core/problem.h"
#include "core/summary.h"

/* Takes in results, on several threads. */
void gpc_summary_add(gpc_summary *summary, gpc_threads threads, gpc_goal goal, const void *items, size_t count);
