/* A module is a shared object of ours that is linked with one large library, such as Apache Arrow. It is loaded when a
 * file needs it, so that the program starts quickly, and works without that library. Their sources are in modules/. */
#pragma once

#include "base/error.h"

typedef struct gpc_module {
    const char *name;    /* Its file is gpucomp-NAME.so. */
    const char *library; /* What it is linked with. */
    const char *advice;  /* How to get that library. */
} gpc_module;

extern const gpc_module gpc_arrow_module, gpc_hdf5_module, gpc_netcdf_module, gpc_laszip_module, gpc_cairo_module;

/* Loads a module, which then stays loaded. If it is absent, the message says what to install. */
gpc_status gpc_module_load(const gpc_module *module, void **handle, gpc_error *err);

/* Loads a module, and finds one of its symbols. `file` is what needs it, for the message. */
gpc_status gpc_module_symbol(const gpc_module *module, const char *symbol, const char *file, void **address,
                             gpc_error *err);
