/* An output in memory. */
#pragma once

#include "io/source.h"

enum { GPC_WHOLE_ITEMS = -1 };

typedef struct gpc_array {
    int field; /* which 8 bytes of each cell, or GPC_WHOLE_ITEMS */
    char *memory;
    size_t room, used;
    bool grows; /* the memory is from malloc, and ours */
    int gpu;    /* or GPC_HOST */
    gpc_copier copier;
} gpc_array;

/* Makes or checks the room for so many bytes in all. */
gpc_status gpc_array_extend(gpc_array *array, uint64_t bytes, gpc_error *err);
