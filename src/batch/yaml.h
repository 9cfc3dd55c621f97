/* A YAML document as a tree of texts, each with its place. Only the plain part of YAML is taken. */
#pragma once

#include "base/error.h"

enum { GPC_YAML_MAX_BYTES = 4 << 20, GPC_YAML_MAX_DEPTH = 8, GPC_YAML_MAX_KEYS = 200 };

typedef enum gpc_node_kind { GPC_NODE_TEXT, GPC_NODE_LIST, GPC_NODE_MAP } gpc_node_kind;

typedef struct gpc_node {
    gpc_node_kind kind;
    uint32_t line, column;  /* from 1 */
    struct gpc_node *first; /* a list's items, or a map's keys */
    struct gpc_node *next;
    struct gpc_node *value; /* of a key */
    char text[];            /* empty for a null */
} gpc_node;

/* An empty document gives NULL. The tree must be freed, even if this fails. */
gpc_status gpc_yaml_read(const char *path, gpc_node **root, gpc_error *err);
void gpc_yaml_free(gpc_node *node);

/* The key in a map, or NULL. `map` may be NULL. */
const gpc_node *gpc_yaml_key(const gpc_node *map, const char *name);
