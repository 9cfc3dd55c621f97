/* GeoParquet's metadata, a JSON text that says which columns hold geometries, and in which coordinate system. */
#pragma once

#include <string>
#include <vector>

namespace gpc {

struct geometry {
    std::string column;
    std::string json;   /* Its description, as it would be written again. */
    std::string crs;    /* A name for its coordinate system, or empty. */
    bool is_geographic; /* Its x and y are a longitude and a latitude. */
    bool has_z;
};

/* The geometries that a file's metadata describes, with the primary one first. */
std::vector<geometry> parse_geo_metadata(const std::string &json);

/* A geometry that only its Parquet type marks as one. `crs` is that type's, which may be empty. */
geometry geometry_of_type(const std::string &column, const std::string &crs);

/* A geometry of one of GeoArrow's types. `description` is that type's JSON, which may be empty. */
geometry geometry_of_extension(const std::string &column, bool is_wkb, const std::string &description);

/* The metadata of a file with these geometries, of which only `column` and `json` are used. */
std::string geo_metadata(const std::vector<geometry> &geometries);

} // namespace gpc
