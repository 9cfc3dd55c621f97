/* What the HDF5 and the NetCDF module each give: a file's variables, just as they are stored. Neither library is safe
 * for threads, and one calls the other, so all calls are made under one lock. */
#pragma once

#include "formats/dataset.h"
#include "formats/export.h"

enum { GPC_MAX_ATTRIBUTE_VALUES = 4 };

typedef struct gpc_variable {
    gpc_column column;    /* Its name, type and dimensions. A text's `fixed_bytes` is 0 if they vary. */
    uint64_t offset;      /* In the file, if its values lie there in one piece, as we would store them; else 0. */
    uint64_t chunk_bytes; /* What the library unpacks at a time. */
} gpc_variable;

/* All zeros if the variable has no such attribute. */
typedef struct gpc_attribute {
    const char *text; /* It lasts as long as the file. */
    double numbers[GPC_MAX_ATTRIBUTE_VALUES];
    uint32_t count;
    bool is_f32;
} gpc_attribute;

typedef struct gpc_variable_file gpc_variable_file;

/* The module's symbol gpc_variables. */
typedef struct gpc_variable_library {
    /* Opens `path`, which leads to the bytes of `source`. The caller closes `*file`, also after a failure. */
    gpc_status (*open)(const char *path, const gpc_source *source, size_t cache_bytes, gpc_variable_file **file,
                       gpc_error *err);
    /* The variable at an index, or NULL past the last. */
    const gpc_variable *(*variable)(gpc_variable_file *file, uint32_t index);
    gpc_status (*attribute)(gpc_variable_file *file, uint32_t index, const char *name, gpc_attribute *attribute,
                            gpc_error *err);
    /* Reads numbers, or texts of a fixed size. */
    gpc_status (*read)(gpc_variable_file *file, uint32_t index, const gpc_box *box, void *to, gpc_error *err);
    /* Adds texts whose size varies. */
    gpc_status (*read_texts)(gpc_variable_file *file, uint32_t index, const gpc_box *box, gpc_values *texts,
                             gpc_error *err);
    void (*close)(gpc_variable_file *file);
    gpc_export_function *write;
} gpc_variable_library;
