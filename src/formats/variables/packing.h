/* The CF conventions: what a variable's attributes say of its values, such as a scale, a fill value and units. */
#pragma once

#include "formats/variables/library.h"

typedef struct gpc_packing {
    gpc_column_type stored;
    bool is_scaled;
    double scale, shift;
    double fills[2 * GPC_MAX_ATTRIBUTE_VALUES]; /* Stored values that stand for a missing one. */
    uint32_t fill_count;
} gpc_packing;

/* Reads a variable's attributes, and describes it as the column that it is once unpacked. */
gpc_status gpc_packing_read(const gpc_variable_library *library, gpc_variable_file *file, uint32_t index,
                            gpc_packing *packing, gpc_column *column, gpc_error *err);

/* Turns stored values into those of a column of `type`, in place. `missing` may be NULL. */
void gpc_unpack(const gpc_packing *packing, gpc_column_type type, void *values, uint8_t *missing, size_t count);
