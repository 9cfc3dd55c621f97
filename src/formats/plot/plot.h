/* The output of --plot. */
#pragma once

#include "formats/format.h"

/* It is only written, and only by that option, so it is not in the table of formats. */
extern const gpc_format gpc_plot_format;
