#include "formats/module.h"

#include "formats/module_places.h"
#include "io/paths.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const gpc_module gpc_arrow_module = {"arrow", "Apache Arrow", "pip's pyarrow, or libparquet-dev"};
const gpc_module gpc_hdf5_module = {"hdf5", "HDF5", "libhdf5-dev"};
const gpc_module gpc_netcdf_module = {"netcdf", "NetCDF", "libnetcdf-dev"};
const gpc_module gpc_laszip_module = {"laszip", "LASzip", "liblaszip-dev, or conda-forge's laszip"};
const gpc_module gpc_cairo_module = {"cairo", "Cairo", "libcairo2-dev"};

/* The folder of the program or the shared library that holds this code, without a last slash. */
static void own_folder(char folder[PATH_MAX]) {
    Dl_info info;
    struct link_map *object = NULL;
    dladdr1(&gpc_arrow_module, &info, (void **)&object, RTLD_DL_LINKMAP);
    if (!realpath(object && *object->l_name ? object->l_name : "/proc/self/exe", folder)) *folder = 0;
    char *slash = strrchr(folder, '/');
    if (slash) *slash = 0;
}

static bool find_file(const gpc_module *module, char path[GPC_SIBLING_BYTES]) {
    static const char *const places[] = {"modules", GPC_INSTALLED_MODULES};
    char folder[PATH_MAX];
    own_folder(folder);
    for (size_t i = 0; i < GPC_COUNT(places); i++) {
        /* Only an installed program looks above its folder, since others may own what is there. */
        if (*places[i] == '.' && strcmp(basename(folder), "bin") != 0) continue;
        snprintf(path, GPC_SIBLING_BYTES, "%s/%s/gpucomp-%s.so", folder, places[i], module->name);
        if (access(path, F_OK) == 0) return true;
    }
    return false;
}

gpc_status gpc_module_load(const gpc_module *module, void **handle, gpc_error *err) {
    char path[GPC_SIBLING_BYTES];
    if (!find_file(module, path))
        return GPC_FAIL(err, GPC_EINPUT, "this build lacks %s; install %s, and build again", module->library,
                        module->advice);
    *handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!*handle)
        return GPC_FAIL(err, GPC_EINPUT, "%s cannot be loaded (%s); install %s, and build again", module->library,
                        dlerror(), module->advice);
    return GPC_OK;
}

gpc_status gpc_module_symbol(const gpc_module *module, const char *symbol, const char *file, void **address,
                             gpc_error *err) {
    void *handle;
    gpc_error why;
    if (gpc_module_load(module, &handle, &why) != GPC_OK) return GPC_FAIL(err, GPC_EINPUT, "%s: %s", file, why.message);
    *address = dlsym(handle, symbol);
    return *address ? GPC_OK : GPC_FAIL(err, GPC_EINPUT, "%s: %s; build again", file, dlerror());
}
