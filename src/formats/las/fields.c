#include "formats/las/fields.h"

_Static_assert(sizeof(gpc_las_extra) == 192, "LAS 1.4");

/* A point is made of groups of fields. Each group's offsets start from 0. */
typedef struct member {
    const char *name;
    gpc_column_type type;
    uint8_t offset, first_bit, bits;
} member;

static const member position[] = {{"x", GPC_COLUMN_I32, 0},
                                  {"y", GPC_COLUMN_I32, 4},
                                  {"z", GPC_COLUMN_I32, 8},
                                  {"intensity", GPC_COLUMN_U16, 12},
                                  {0}};
static const member legacy[] = {
    {"return_number", GPC_COLUMN_U8, 0, 0, 3},       {"number_of_returns", GPC_COLUMN_U8, 0, 3, 3},
    {"scan_direction_flag", GPC_COLUMN_U8, 0, 6, 1}, {"edge_of_flight_line", GPC_COLUMN_U8, 0, 7, 1},
    {"classification", GPC_COLUMN_U8, 1, 0, 5},      {"synthetic", GPC_COLUMN_U8, 1, 5, 1},
    {"key_point", GPC_COLUMN_U8, 1, 6, 1},           {"withheld", GPC_COLUMN_U8, 1, 7, 1},
    {"scan_angle_rank", GPC_COLUMN_I8, 2},           {"user_data", GPC_COLUMN_U8, 3},
    {"point_source_id", GPC_COLUMN_U16, 4},          {0}};
static const member extended[] = {{"return_number", GPC_COLUMN_U8, 0, 0, 4},
                                  {"number_of_returns", GPC_COLUMN_U8, 0, 4, 4},
                                  {"synthetic", GPC_COLUMN_U8, 1, 0, 1},
                                  {"key_point", GPC_COLUMN_U8, 1, 1, 1},
                                  {"withheld", GPC_COLUMN_U8, 1, 2, 1},
                                  {"overlap", GPC_COLUMN_U8, 1, 3, 1},
                                  {"scanner_channel", GPC_COLUMN_U8, 1, 4, 2},
                                  {"scan_direction_flag", GPC_COLUMN_U8, 1, 6, 1},
                                  {"edge_of_flight_line", GPC_COLUMN_U8, 1, 7, 1},
                                  {"classification", GPC_COLUMN_U8, 2},
                                  {"user_data", GPC_COLUMN_U8, 3},
                                  {"scan_angle", GPC_COLUMN_I16, 4},
                                  {"point_source_id", GPC_COLUMN_U16, 6},
                                  {0}};
static const member gps[] = {{"gps_time", GPC_COLUMN_F64}, {0}};
static const member colour[] = {
    {"red", GPC_COLUMN_U16, 0}, {"green", GPC_COLUMN_U16, 2}, {"blue", GPC_COLUMN_U16, 4}, {0}};
static const member infrared[] = {{"nir", GPC_COLUMN_U16}, {0}};
static const member waveform[] = {{"wavepacket_index", GPC_COLUMN_U8, 0},
                                  {"wavepacket_offset", GPC_COLUMN_U64, 1},
                                  {"wavepacket_size", GPC_COLUMN_U32, 9},
                                  {"return_point_wave_location", GPC_COLUMN_F32, 13},
                                  {"x_t", GPC_COLUMN_F32, 17},
                                  {"y_t", GPC_COLUMN_F32, 21},
                                  {"z_t", GPC_COLUMN_F32, 25},
                                  {0}};

static const member *const formats[GPC_LAS_FORMATS][7] = {{position, legacy},
                                                          {position, legacy, gps},
                                                          {position, legacy, colour},
                                                          {position, legacy, gps, colour},
                                                          {position, legacy, gps, waveform},
                                                          {position, legacy, gps, colour, waveform},
                                                          {position, extended, gps},
                                                          {position, extended, gps, colour},
                                                          {position, extended, gps, colour, infrared},
                                                          {position, extended, gps, waveform},
                                                          {position, extended, gps, colour, infrared, waveform}};

static size_t list_fields(unsigned format, gpc_las_field *fields) {
    size_t count = 0, start = 0;
    for (const member *const *group = formats[format]; *group; group++) {
        for (const member *m = *group; m->name; m++) {
            fields[count] = (gpc_las_field){
                .type = m->type, .offset = (uint32_t)(start + m->offset), .first_bit = m->first_bit, .bits = m->bits};
            memcpy(fields[count++].name, m->name, strlen(m->name));
        }
        start = fields[count - 1].offset + gpc_column_type_size(fields[count - 1].type);
    }
    return count;
}

size_t gpc_las_format_bytes(unsigned format) {
    gpc_las_field fields[GPC_LAS_MAX_OWN_FIELDS];
    const gpc_las_field *last = &fields[list_fields(format, fields) - 1];
    return last->offset + gpc_column_type_size(last->type);
}

size_t gpc_las_own_fields(const gpc_las_header *header, gpc_las_field fields[GPC_LAS_MAX_OWN_FIELDS]) {
    size_t count = list_fields(gpc_las_point_format(header), fields);
    for (size_t axis = 0; axis < 3; axis++) {
        fields[axis].is_scaled = true;
        fields[axis].scale[0] = header->scale[axis];
        fields[axis].shift[0] = header->shift[axis];
    }
    return count;
}

/* Types 1 to 10 are one of these. 11 to 20 are two of them, and 21 to 30 three. */
static const gpc_column_type extra_types[] = {GPC_COLUMN_U8,  GPC_COLUMN_I8,  GPC_COLUMN_U16, GPC_COLUMN_I16,
                                              GPC_COLUMN_U32, GPC_COLUMN_I32, GPC_COLUMN_U64, GPC_COLUMN_I64,
                                              GPC_COLUMN_F32, GPC_COLUMN_F64};

size_t gpc_las_extra_field(const gpc_las_extra *extra, size_t offset, gpc_las_field *field) {
    enum { HAS_SCALE = 8, HAS_SHIFT = 16 };
    *field = (gpc_las_field){.type = GPC_COLUMN_OTHER, .offset = (uint32_t)offset};
    memcpy(field->name, extra->name, sizeof extra->name);
    if (!extra->type || extra->type > 3 * GPC_COUNT(extra_types)) return extra->type ? UINT16_MAX : extra->options;
    size_t width = (extra->type - 1U) / GPC_COUNT(extra_types) + 1;
    field->type = extra_types[(extra->type - 1U) % GPC_COUNT(extra_types)];
    field->width = width > 1 ? (uint8_t)width : 0;
    field->is_scaled = extra->options & (HAS_SCALE | HAS_SHIFT);
    for (size_t i = 0; i < width; i++) {
        field->scale[i] = extra->options & HAS_SCALE ? extra->scale[i] : 1;
        field->shift[i] = extra->options & HAS_SHIFT ? extra->shift[i] : 0;
    }
    return width * gpc_column_type_size(field->type);
}

uint8_t gpc_las_extra_type(gpc_column_type type) {
    uint8_t index = 0;
    while (type != GPC_COLUMN_BOOL && extra_types[index] != type) index++;
    return index + 1;
}
