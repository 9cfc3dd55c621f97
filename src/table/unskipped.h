/* A row source without its skipped rows. */
#pragma once

#include "io/rows.h"
#include "table/skipped_rows.h"

/* Wraps `*rows`, unless none is skipped. `skipped` must outlive it. */
gpc_status gpc_leave_out_skipped(gpc_rows **rows, const gpc_skipped_rows *skipped, gpc_error *err);
