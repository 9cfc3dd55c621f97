/* An output in a caller's array may take one field of each item, such as only the distances. */
#pragma once

#include "formats/encoder.h"

enum { GPC_FIELD_COUNT = 5 };

/* The fields that any result has, ended by NULL. */
extern const char *const gpc_field_names[];

/* Narrows a raw encoder to one field, and gives that field's index in an item. */
gpc_status gpc_encoder_keep_field(gpc_encoder *encoder, const gpc_table *table, const char *field, int *index,
                                  gpc_error *err);
