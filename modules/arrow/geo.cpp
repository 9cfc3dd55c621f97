#include "geo.h"

#include "json.h"

namespace gpc {
namespace {

const char wgs_84[] = "EPSG:4326";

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

} // namespace gpc
