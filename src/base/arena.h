/* Cuts one allocation into arrays. With a NULL base the same code only measures, so sizes cannot drift from use. */
#pragma once

#include "base/portable.h"

typedef struct gpc_arena {
    char *base;
    size_t used;
} gpc_arena;

enum { GPC_ALIGNMENT = 256 };

/* Starts an arena at `base`, which may be NULL. */
static inline gpc_arena gpc_arena_at(void *base) {
    gpc_arena arena = {(char *)base, 0};
    return arena;
}

/* Gives the next bytes, aligned to GPC_ALIGNMENT. */
static inline void *gpc_arena_take(gpc_arena *arena, size_t bytes) {
    void *start = arena->base ? arena->base + arena->used : NULL;
    arena->used += gpc_round_up(bytes, GPC_ALIGNMENT);
    return start;
}

#define GPC_TAKE(arena, type, count) ((type *)gpc_arena_take(arena, sizeof(type) * (size_t)(count)))
