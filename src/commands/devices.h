/* The text of gpucomp devices. */
#pragma once

#include "base/strbuf.h"
#include "runtime/context.h"

/* Adds a line for each GPU, or one on why there is none, and a line for the CPU. */
void gpc_list_devices(const gpc_context *context, gpc_strbuf *out);
