/* The sinks for a job's outputs. */
#pragma once

#include "search/result_sink.h"
#include "table/writer.h"

typedef struct gpc_output_sink {
    gpc_result_sink sink;
    gpc_writer *writer;
} gpc_output_sink;

/* Makes a sink that hands items to the writer. If `device` is not NULL and all outputs are arrays on it, the items go
 * there without passing the host. `neighbours` is the number of items if they are neighbours, else 0. */
gpc_output_sink gpc_output_sink_new(gpc_writer *writer, const gpc_backend *device, uint64_t neighbours);
