/* The CPU's search for the OBS rows that go through postings: see core/filter_ops.h. */
#pragma once

#include "cpu/kernels.h"

/* Searches for those rows, and returns how many keys it computed. Their lists must have been started, and are not
 * finished. It needs gpc_cpu_postings_work_bytes of work space. */
uint64_t gpc_cpu_search_postings(const gpc_cpu *cpu, const gpc_tile_pair *tile_pair);

/* That work space. */
size_t gpc_cpu_postings_work_bytes(const gpc_problem *problem, uint32_t obs_rows, unsigned threads);
