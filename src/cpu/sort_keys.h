/* A radix sort on all threads, for spatial cells and filters. */
#pragma once

#include "base/thread_pool.h"
#include "core/tile_op.h"

/* The work space of a sort. */
size_t gpc_cpu_sort_work_bytes(uint32_t count, unsigned threads);

/* Sorts as gpc_key_sort says. */
void gpc_cpu_sort_keys(gpc_threads threads, const gpc_key_sort *sort);
