/* The attributes in a point's record, under laspy's names. */
#pragma once

#include "formats/las/header.h"

typedef struct gpc_las_field {
    char name[40];
    gpc_column_type type; /* As it is stored. */
    uint32_t offset;
    uint8_t first_bit, bits; /* Of a field that is part of a byte; else zeros. */
    uint8_t width;           /* Its number of values, if that is more than one. */
    bool is_scaled;
    double scale[3], shift[3];
} gpc_las_field;

enum { GPC_LAS_MAX_OWN_FIELDS = 32 };

/* The bytes of a point format's own attributes. Extra bytes may follow them. */
size_t gpc_las_format_bytes(unsigned format);

/* Lists the attributes of a header's point format, with x, y and z first, and gives their number. */
size_t gpc_las_own_fields(const gpc_las_header *header, gpc_las_field fields[GPC_LAS_MAX_OWN_FIELDS]);

#define GPC_LAS_EXTRA_BYTES_VLR "LASF_Spec", 4

/* One item of that VLR. */
typedef struct __attribute__((packed)) gpc_las_extra {
    uint16_t reserved;
    uint8_t type, options;
    char name[32], unused[76];
    double scale[3], shift[3];
    char description[32];
} gpc_las_extra;

/* Describes an extra attribute at `offset`, and gives its size. Bytes without a type get GPC_COLUMN_OTHER. */
size_t gpc_las_extra_field(const gpc_las_extra *extra, size_t offset, gpc_las_field *field);

/* The value of gpc_las_extra.type for one number of a type, which is no 16-bit float. */
uint8_t gpc_las_extra_type(gpc_column_type type);
