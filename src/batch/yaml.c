#include "batch/yaml.h"

#include "base/numbers.h"
#include "io/source.h"

#include <stdlib.h>
#include <strings.h>
#include <yaml.h>

typedef struct parsing {
    const char *path;
    yaml_parser_t parser;
    yaml_event_t event;
    const char *text;
    size_t bytes;
} parsing;

static gpc_status refuse_at(const parsing *p, yaml_mark_t mark, gpc_error *err) {
    gpc_error cause = *err;
    return GPC_FAIL(err, GPC_EINPUT, "%s: line %zu, column %zu: %s", p->path, mark.line + 1, mark.column + 1,
                    cause.message);
}

#define REFUSE(p, err, ...) (gpc_error_set(err, __VA_ARGS__), refuse_at(p, (p)->event.start_mark, err))

static gpc_status explain(const parsing *p, gpc_error *err) {
    const yaml_parser_t *parser = &p->parser;
    yaml_mark_t mark = parser->problem_mark;
    if (parser->error == YAML_MEMORY_ERROR) return GPC_NO_MEMORY(err);
    gpc_error_set(err, "%s", parser->problem);
    if (parser->error == YAML_READER_ERROR) {
        mark = (yaml_mark_t){0};
        for (size_t i = 0; i < gpc_min(parser->problem_offset, p->bytes); i++)
            mark = p->text[i] == '\n' ? (yaml_mark_t){.line = mark.line + 1}
                                      : (yaml_mark_t){0, mark.line, mark.column + 1};
        gpc_error_append(err, "; save it as plain UTF-8 text");
    } else {
        if (parser->context) gpc_error_append(err, " %s at line %zu", parser->context, parser->context_mark.line + 1);
        gpc_error_append(err, "; indent with spaces and not tabs, and put odd values in single quotes");
    }
    return refuse_at(p, mark, err);
}

static gpc_status advance(parsing *p, gpc_error *err) {
    yaml_event_delete(&p->event);
    return yaml_parser_parse(&p->parser, &p->event) ? GPC_OK : explain(p, err);
}

static gpc_status new_node(const parsing *p, gpc_node **node, gpc_error *err) {
    const yaml_event_t *event = &p->event;
    bool scalar = event->type == YAML_SCALAR_EVENT;
    const char *text = scalar ? (const char *)event->data.scalar.value : "";
    if (scalar && strlen(text) != event->data.scalar.length)
        return REFUSE(p, err, "a text cannot hold a zero byte; remove it");
    if (scalar && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
        (strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0))
        text = "";
    *node = malloc(sizeof **node + strlen(text) + 1);
    if (!*node) return GPC_NO_MEMORY(err);
    **node =
        (gpc_node){scalar ? GPC_NODE_TEXT : (event->type == YAML_MAPPING_START_EVENT ? GPC_NODE_MAP : GPC_NODE_LIST),
                   (uint32_t)event->start_mark.line + 1, (uint32_t)event->start_mark.column + 1};
    memcpy((*node)->text, text, strlen(text) + 1);
    return GPC_OK;
}

static gpc_status check_key(const parsing *p, const gpc_node *map, const gpc_node *key, size_t count, gpc_error *err) {
    const gpc_node *first = gpc_yaml_key(map, key->text);
    if (key->kind != GPC_NODE_TEXT) return REFUSE(p, err, "a key must be a plain word");
    if (count > GPC_YAML_MAX_KEYS)
        return REFUSE(p, err, "more than %d keys stand together, which is the limit", GPC_YAML_MAX_KEYS);
    if (first == key) return GPC_OK;
    return REFUSE(p, err, "'%s' already stands at line %u; remove one, or give a list as [a, b]",
                  gpc_excerpt_of(key->text).text, first->line);
}

/* The current event starts the node. */
static gpc_status read_node(parsing *p, gpc_node **to, int depth, gpc_error *err) {
    if (p->event.type == YAML_ALIAS_EVENT)
        return REFUSE(p, err, "aliases are not read; write the value out, or put it under 'defaults'");
    if (depth > GPC_YAML_MAX_DEPTH)
        return REFUSE(p, err, "this is nested more than %d deep, which is the limit", GPC_YAML_MAX_DEPTH);
    GPC_TRY(new_node(p, to, err));
    gpc_node *node = *to, **link = &node->first;
    for (size_t count = 1; node->kind != GPC_NODE_TEXT; count++, link = &(*link)->next) {
        GPC_TRY(advance(p, err));
        if (p->event.type == YAML_SEQUENCE_END_EVENT || p->event.type == YAML_MAPPING_END_EVENT) break;
        GPC_TRY(read_node(p, link, depth + 1, err));
        if (node->kind == GPC_NODE_LIST) continue;
        GPC_TRY(check_key(p, node, *link, count, err));
        GPC_TRY(advance(p, err));
        GPC_TRY(read_node(p, &(*link)->value, depth + 1, err));
    }
    return GPC_OK;
}

static gpc_status read_stream(parsing *p, gpc_node **root, gpc_error *err) {
    do {
        GPC_TRY(advance(p, err));
        if (p->event.type != YAML_DOCUMENT_START_EVENT) continue;
        GPC_TRY(advance(p, err));
        if (p->event.type == YAML_SCALAR_EVENT && !p->event.data.scalar.length) continue;
        if (*root)
            return REFUSE(p, err, "a second document starts here; remove its '---', or give it a file of its own");
        GPC_TRY(read_node(p, root, 1, err));
    } while (p->event.type != YAML_STREAM_END_EVENT);
    return GPC_OK;
}

static gpc_status read_source(const gpc_source *source, gpc_node **root, gpc_error *err) {
    if (source->bytes > GPC_YAML_MAX_BYTES)
        return GPC_FAIL(err, GPC_EINPUT, "%s: it is past the limit of %s; split it", source->name,
                        gpc_bytes_text(GPC_YAML_MAX_BYTES).text);
    char *text = malloc(source->bytes + 1);
    parsing p = {source->name, .text = text, .bytes = source->bytes};
    gpc_status status =
        text && yaml_parser_initialize(&p.parser) ? gpc_source_read(source, text, p.bytes, 0, err) : GPC_NO_MEMORY(err);
    if (status == GPC_OK) {
        yaml_parser_set_input_string(&p.parser, (const unsigned char *)text, p.bytes);
        status = read_stream(&p, root, err);
    }
    yaml_event_delete(&p.event);
    yaml_parser_delete(&p.parser);
    free(text);
    return status;
}

gpc_status gpc_yaml_read(const char *path, gpc_node **root, gpc_error *err) {
    gpc_source source;
    *root = NULL;
    gpc_status status = gpc_source_open(&source, path, err);
    if (status == GPC_OK) status = read_source(&source, root, err);
    gpc_source_close(&source);
    return status;
}

void gpc_yaml_free(gpc_node *node) {
    for (gpc_node *next; node; node = next) {
        next = node->next;
        gpc_yaml_free(node->first);
        gpc_yaml_free(node->value);
        free(node);
    }
}

const gpc_node *gpc_yaml_key(const gpc_node *map, const char *name) {
    const gpc_node *key = map && map->kind == GPC_NODE_MAP ? map->first : NULL;
    while (key && strcmp(key->text, name) != 0) key = key->next;
    return key;
}
