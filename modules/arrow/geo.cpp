#include "geo.h"

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <yaml.h>

namespace gpc {
namespace {

const char wgs_84[] = "EPSG:4326";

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
        std::string items;
        for (const auto &[key, value] : members(node))
            items += (items.empty() ? "" : ",") + json_string(key) + ":" + json(value, depth + 1);
        if (node->type == YAML_MAPPING_NODE) return "{" + items + "}";
        for (const yaml_node_item_t *item = node->data.sequence.items.start; item < node->data.sequence.items.top;
             item++)
            items += (items.empty() ? "" : ",") + json(yaml_document_get_node(&nodes, *item), depth + 1);
        return "[" + items + "]";
    }

  private:
    yaml_document_t nodes{};
    int visits = 0;
};

/* Without a system, a geometry is in longitudes and latitudes. With null, its system is unknown. */
void read_crs(document &d, const yaml_node_t *crs, geometry &g) {
    const yaml_node_t *id = d.member(crs, "id");
    g.crs = id ? d.text(d.member(id, "authority")) + ":" + d.text(d.member(id, "code")) : d.text(d.member(crs, "name"));
    if (g.crs.empty() && d.text(crs) != "null") g.crs = d.text(crs);
    if (!crs || g.crs == "OGC:CRS84") g.crs = wgs_84;
    g.is_geographic =
        g.crs == wgs_84 || d.text(d.member(crs, "type")) == "GeographicCRS" || g.crs.rfind("GEOG", 0) == 0;
}

} // namespace

std::vector<geometry> parse_geo_metadata(const std::string &json) {
    document d(json);
    std::vector<geometry> found;
    for (const auto &[name, description] : d.members(d.member(d.root(), "columns"))) {
        geometry g{name};
        read_crs(d, d.member(description, "crs"), g);
        for (const auto &[key, value] : d.members(description)) {
            if (key == "geometry_types") g.has_z = d.json(value).find(" Z") != std::string::npos;
            /* These two would be wrong for other rows, and without the other columns. */
            if (key != "bbox" && key != "covering")
                g.json += (g.json.empty() ? "" : ",") + json_string(key) + ":" + d.json(value);
        }
        g.json = "{" + g.json + "}";
        found.insert(name == d.text(d.member(d.root(), "primary_column")) ? found.begin() : found.end(), g);
    }
    return found;
}

geometry geometry_of_type(const std::string &column, const std::string &crs) {
    bool is_json = crs.rfind('{', 0) == 0;
    std::string member = crs.empty() ? "" : ",\"crs\":" + (is_json ? crs : json_string(crs));
    return parse_geo_metadata(geo_metadata({{column, R"({"encoding":"WKB","geometry_types":[])" + member + "}"}}))
        .at(0);
}

geometry geometry_of_extension(const std::string &column, bool is_wkb, const std::string &description) {
    document d(description);
    const yaml_node_t *crs = d.member(d.root(), "crs");
    std::string json = std::string(R"({"encoding":")") + (is_wkb ? "WKB" : "point") +
                       R"(","geometry_types":[],"crs":)" + (crs ? d.json(crs) : "null") + "}";
    return parse_geo_metadata(geo_metadata({{column, json}})).at(0);
}

std::string geo_metadata(const std::vector<geometry> &geometries) {
    std::string columns;
    for (const geometry &g : geometries) columns += (columns.empty() ? "" : ",") + json_string(g.column) + ":" + g.json;
    return R"({"version":"1.1.0","primary_column":)" + json_string(geometries.at(0).column) + R"(,"columns":{)" +
           columns + "}}";
}

std::string json_string(std::string_view text) {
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

} // namespace gpc
