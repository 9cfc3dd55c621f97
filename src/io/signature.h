/* The first bytes by which a kind of file is known. */
#pragma once

#include "base/portable.h"

typedef struct gpc_signature {
    const char *magic; /* '?' stands for any byte. NULL if this kind of file has no signature. */
    size_t length;
    /* What to tell a user who gave such a file as another kind, after "this is". NULL if the magic is too common. */
    const char *advice;
} gpc_signature;

/* Takes the magic as a string literal, which may hold zero bytes. */
#define GPC_SIGNATURE(magic, advice)                                                                                   \
    { magic, sizeof(magic) - 1, advice }
