/* The JSON in a table's metadata. */
#pragma once

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>
#include <yaml.h>

namespace gpc {

/* A text as a JSON string. */
inline std::string json_string(std::string_view text) {
    std::string result = "\"";
    for (char c : text) {
        char escape[8];
        if (static_cast<unsigned char>(c) < ' ') {
            snprintf(escape, sizeof escape, "\\u%04x", c);
            result += escape;
            continue;
        }
        if (c == '"' || c == '\\') result += '\\';
        result += c;
    }
    return result + "\"";
}

/* JSON is a kind of YAML. A node that is absent is null. */
class document {
  public:
    explicit document(const std::string &json) {
        constexpr ptrdiff_t max_brackets = 10000; /* libyaml takes quadratic time over nested ones. */
        bool loaded =
            std::count_if(json.begin(), json.end(), [](char c) { return c == '[' || c == '{'; }) < max_brackets;
        yaml_parser_t parser;
        yaml_parser_initialize(&parser);
        yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char *>(json.data()), json.size());
        loaded = loaded && yaml_parser_load(&parser, &nodes);
        yaml_parser_delete(&parser);
        if (!loaded) throw std::runtime_error("its description of its geometries is no JSON");
    }
    document(const document &) = delete;
    document &operator=(const document &) = delete;
    ~document() { yaml_document_delete(&nodes); }

    const yaml_node_t *root() { return yaml_document_get_root_node(&nodes); }

    static std::string text(const yaml_node_t *node) {
        if (!node || node->type != YAML_SCALAR_NODE) return "";
        return {reinterpret_cast<const char *>(node->data.scalar.value), node->data.scalar.length};
    }

    std::vector<std::pair<std::string, const yaml_node_t *>> members(const yaml_node_t *node) {
        std::vector<std::pair<std::string, const yaml_node_t *>> found;
        if (!node || node->type != YAML_MAPPING_NODE) return found;
        for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top; pair++)
            found.emplace_back(text(yaml_document_get_node(&nodes, pair->key)),
                               yaml_document_get_node(&nodes, pair->value));
        return found;
    }

    std::vector<const yaml_node_t *> items(const yaml_node_t *node) {
        std::vector<const yaml_node_t *> found;
        if (!node || node->type != YAML_SEQUENCE_NODE) return found;
        for (const yaml_node_item_t *item = node->data.sequence.items.start; item < node->data.sequence.items.top;
             item++)
            found.push_back(yaml_document_get_node(&nodes, *item));
        return found;
    }

    const yaml_node_t *member(const yaml_node_t *node, const std::string &name) {
        for (const auto &[key, value] : members(node))
            if (key == name) return value;
        return nullptr;
    }

    /* An alias, which JSON does not have, could make this endless, but for the count. */
    std::string json(const yaml_node_t *node, int depth = 0) {
        constexpr int max_depth = 64, max_visits = 1000000;
        if (depth > max_depth || ++visits > max_visits)
            throw std::runtime_error("its description of its geometries is too deep");
        if (node->type == YAML_SCALAR_NODE)
            return node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE ? text(node) : json_string(text(node));
        std::string inner;
        for (const auto &[key, value] : members(node))
            inner += (inner.empty() ? "" : ",") + json_string(key) + ":" + json(value, depth + 1);
        for (const yaml_node_t *item : items(node)) inner += (inner.empty() ? "" : ",") + json(item, depth + 1);
        return node->type == YAML_MAPPING_NODE ? "{" + inner + "}" : "[" + inner + "]";
    }

  private:
    yaml_document_t nodes{};
    int visits = 0;
};

} // namespace gpc
