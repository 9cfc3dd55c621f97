#include "formats/variables/packing.h"

#include <math.h>
#include <strings.h>

typedef enum key { SCALE, SHIFT, FILL, MISSING, UNSIGNED, UNITS, STANDARD_NAME, LONG_NAME, CALENDAR, KEYS } key;

static bool is(const char *text, const char *wanted) { return text && strcasecmp(text, wanted) == 0; }

/* The units may be degrees_east, degree_E, degreesE and the like. */
static gpc_axis axis_of(const char *units, const char *standard_name) {
    const char *direction = NULL;
    if (units && strncasecmp(units, "degree", strlen("degree")) == 0) {
        direction = units + strlen("degree");
        direction += strspn(direction, "s_ ");
    }
    if (is(direction, "east") || is(direction, "e") || is(standard_name, "longitude")) return GPC_LONGITUDE;
    return is(direction, "north") || is(direction, "n") || is(standard_name, "latitude") ? GPC_LATITUDE : GPC_NO_AXIS;
}

static void add_fills(gpc_packing *packing, const gpc_attribute *fills, bool wraps) {
    for (uint32_t i = 0; i < fills->count; i++) {
        double fill = fills->numbers[i];
        if (wraps && fill < 0) fill += ldexp(1, 8 * (int)gpc_column_type_size(packing->stored));
        packing->fills[packing->fill_count++] = packing->stored == GPC_COLUMN_F32 ? (float)fill : fill;
    }
}

gpc_status gpc_packing_read(const gpc_variable_library *library, gpc_variable_file *file, uint32_t index,
                            gpc_packing *packing, gpc_column *column, gpc_error *err) {
    static const char *const names[KEYS] = {"scale_factor", "add_offset",    "_FillValue", "missing_value", "_Unsigned",
                                            "units",        "standard_name", "long_name",  "calendar"};
    gpc_attribute a[KEYS] = {0};
    *column = library->variable(file, index)->column;
    *packing = (gpc_packing){column->type};
    if (!gpc_column_type_is_number(column->type)) return GPC_OK;
    for (size_t i = 0; i < KEYS; i++) GPC_TRY(library->attribute(file, index, names[i], &a[i], err));
    gpc_column_type type = column->type;
    bool wraps = is(a[UNSIGNED].text, "true") &&
                 (type == GPC_COLUMN_I8 || type == GPC_COLUMN_I16 || type == GPC_COLUMN_I32 || type == GPC_COLUMN_I64);
    packing->stored = column->type += wraps;
    packing->scale = a[SCALE].count ? a[SCALE].numbers[0] : 1;
    packing->shift = a[SHIFT].count ? a[SHIFT].numbers[0] : 0;
    packing->is_scaled = packing->scale != 1 || packing->shift != 0;
    add_fills(packing, &a[FILL], wraps);
    add_fills(packing, &a[MISSING], wraps);
    /* Unpacked values have the type of these attributes, unless float32 would lose digits of the stored ones. */
    bool single = (a[SCALE].is_f32 || !a[SCALE].count) && (a[SHIFT].is_f32 || !a[SHIFT].count) &&
                  (gpc_column_type_size(type) <= 2 || type == GPC_COLUMN_F32);
    if (packing->is_scaled) column->type = single ? GPC_COLUMN_F32 : GPC_COLUMN_F64;
    column->nullable = packing->fill_count > 0;
    column->axis = axis_of(a[UNITS].text, a[STANDARD_NAME].text);
    column->units = a[UNITS].text;
    column->long_name = a[LONG_NAME].text;
    column->calendar = a[CALENDAR].text;
    return GPC_OK;
}

/* It goes backwards, since wider values may take the place of the stored ones. */
void gpc_unpack(const gpc_packing *packing, gpc_column_type type, void *values, uint8_t *missing, size_t count) {
    if (!packing->is_scaled && !packing->fill_count) return;
    for (size_t i = count; i--;) {
        double stored = gpc_column_value(values, packing->stored, i);
        bool is_fill = false;
        for (uint32_t f = 0; f < packing->fill_count; f++)
            is_fill |= stored == packing->fills[f] || (isnan(stored) && isnan(packing->fills[f]));
        if (packing->is_scaled) {
            float single = (float)stored * (float)packing->scale + (float)packing->shift;
            double value = stored * packing->scale + packing->shift;
            size_t size = gpc_column_type_size(type);
            memcpy((char *)values + i * size, type == GPC_COLUMN_F32 ? (void *)&single : (void *)&value, size);
        }
        if (is_fill) gpc_column_set_nan(values, type, i);
        if (is_fill && missing) missing[i] = 1;
    }
}
