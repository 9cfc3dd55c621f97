/* The coordinate systems of LAS files. A file states its system as GeoTIFF keys, as WKT, or as both. */
#include "formats/las/header.h"

#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

enum { GEO_KEYS = 34735, GEO_DOUBLES = 34736, WKT = 2112 }; /* record ids */
/* GeoTIFF's numbers. */
enum { GEOGRAPHIC_KEY = 2048, PROJECTED_KEY = 3072, UNIT_KEY = 3076, VERTICAL_KEY = 4096, USER_DEFINED = 32767 };

enum { METRE = 9001, SURVEY_FOOT = 9003 }; /* EPSG codes, with the foot between them */
enum { USES_WKT = 16 };                    /* a bit of the header's encoding */

/* A coordinate system. Whatever the file does not state is zero. */
typedef struct crs {
    unsigned long horizontal, vertical; /* EPSG codes */
    uint64_t hash;                      /* of the definition, for a system without a code */
    const char *unit;                   /* of x and y */
} crs;

/* What one file states in each of the two ways. */
typedef struct statements {
    crs keys, wkt;
} statements;

/* Each entry of a key directory is an id, a location (0 for "here"), a count and a value. The first is a heading. */
static void parse_keys(const char *bytes, size_t size, crs *system) {
    uint16_t key[4];
    for (size_t at = sizeof key; at + sizeof key <= size; at += sizeof key) {
        memcpy(key, bytes + at, sizeof key);
        unsigned long code = key[1] == 0 && key[3] < USER_DEFINED ? key[3] : 0;
        /* Keys are sorted, so a projected system replaces the geographic one that it is based on. */
        if (key[0] == GEOGRAPHIC_KEY || key[0] == PROJECTED_KEY) system->horizontal = code;
        if (key[0] == VERTICAL_KEY) system->vertical = code;
        if (key[0] == UNIT_KEY && code >= METRE && code <= SURVEY_FOOT) system->unit = code == METRE ? "m" : "ft";
    }
}

/* The EPSG code of the node for the first of `keywords` that the text has, or 0. Codes of inner nodes do not count. */
static unsigned long wkt_code(const char *text, const char *const *keywords) {
    const char *at = NULL;
    while (*keywords && !at) at = strstr(text, *keywords++);
    int depth = 0;
    for (bool quoted = false; at && *at; at++) {
        quoted ^= *at == '"';
        if (quoted) continue;
        depth += (*at == '[') - (*at == ']');
        if (*at == ']' && depth == 0) break;
        static const char authority[] = "[\"EPSG\",";
        if (depth == 2 && strncmp(at, authority, strlen(authority)) == 0) {
            at += strlen(authority);
            return strtoul(at + strspn(at, " \""), NULL, 10);
        }
    }
    return 0;
}

/* A projected system's own unit is the last that it names. That unit's length in metres follows its name. */
static const char *wkt_unit(const char *text) {
    const char *at = strstr(text, "PROJC"), *end = strstr(text, "VERT"), *last = NULL;
    while (at && (at = strstr(at + 1, "UNIT[")) && (!end || at < end)) last = at;
    const char *length = last ? strstr(last, "\",") : NULL;
    if (!length) return NULL;
    length += strspn(length, "\", ");
    if (strncmp(length, "0.3048", strlen("0.3048")) == 0) return "ft";
    return *length == '1' && (length[1] == '.' ? length[2] == '0' : strspn(length + 1, ",]") > 0) ? "m" : NULL;
}

static void parse_wkt(const char *text, crs *system) {
    static const char *const horizontal[] = {"PROJCS[", "PROJCRS[", "GEOCCS[", "GEOGCS[", "GEOGCRS[", "GEODCRS[", NULL};
    static const char *const vertical[] = {"VERT_CS[", "VERTCRS[", NULL};
    if (!strchr(text, '[')) return; /* some writers leave an empty record */
    *system =
        (crs){wkt_code(text, horizontal), wkt_code(text, vertical), XXH3_64bits(text, strlen(text)), wkt_unit(text)};
}

static gpc_status parse_vlr(gpc_span bytes, statements *stated, gpc_error *err) {
    static const char user[] = "LASF_Projection";
    const gpc_las_vlr *vlr = (const gpc_las_vlr *)bytes.begin;
    const char *content = (const char *)(vlr + 1);
    if (gpc_las_vlr_is(vlr, user, GEO_KEYS)) parse_keys(content, vlr->bytes, &stated->keys);
    if ((gpc_las_vlr_is(vlr, user, GEO_KEYS) || gpc_las_vlr_is(vlr, user, GEO_DOUBLES)) &&
        vlr->bytes > 4 * sizeof(uint16_t))
        stated->keys.hash ^= XXH3_64bits(content, vlr->bytes);
    if (!gpc_las_vlr_is(vlr, user, WKT)) return GPC_OK;
    char *text = strndup(content, vlr->bytes);
    if (!text) return GPC_NO_MEMORY(err);
    parse_wkt(text, &stated->wkt);
    free(text);
    return GPC_OK;
}

/* Sets `system` to the statement that the header points to, with codes that only the other one has filled in. */
static gpc_status read_crs(const gpc_source *source, crs *system, gpc_error *err) {
    gpc_las_header h;
    statements stated = {0};
    GPC_TRY(gpc_las_read_header(source, &h, err));
    gpc_values vlrs = {0};
    gpc_status status = gpc_las_read_vlrs(source, &h, &vlrs, err);
    for (size_t i = 0; i < vlrs.count && status == GPC_OK; i++)
        status = parse_vlr(gpc_values_at(&vlrs, 0, i), &stated, err);
    gpc_values_free(&vlrs);
    GPC_TRY(status);
    bool by_wkt = stated.wkt.hash && (h.encoding & USES_WKT || !stated.keys.hash);
    crs other = by_wkt ? stated.keys : stated.wkt;
    *system = by_wkt ? stated.wkt : stated.keys;
    if (!system->horizontal) system->horizontal = other.horizontal;
    if (!system->vertical) system->vertical = other.vertical;
    if (!system->unit) system->unit = other.unit;
    return GPC_OK;
}

gpc_status gpc_las_length_unit(const gpc_source *source, const char **unit, gpc_error *err) {
    crs system;
    GPC_TRY(read_crs(source, &system, err));
    *unit = system.unit;
    return GPC_OK;
}

typedef struct crs_name {
    char text[64];
} crs_name;

static crs_name name_of(crs system) {
    crs_name name = {"a system without an EPSG code"};
    if (system.horizontal)
        snprintf(name.text, sizeof name.text, system.vertical ? "EPSG:%lu+%lu" : "EPSG:%lu", system.horizontal,
                 system.vertical);
    return name;
}

gpc_status gpc_las_compare_crs(const gpc_source *a, const gpc_source *b, const gpc_callbacks *callbacks,
                               gpc_error *err) {
    crs x, y;
    GPC_TRY(read_crs(a, &x, err));
    GPC_TRY(read_crs(b, &y, err));
    if (!x.hash || !y.hash) return GPC_OK;
    bool coded = x.horizontal && y.horizontal;
    bool differ = coded ? x.horizontal != y.horizontal || (x.vertical && y.vertical && x.vertical != y.vertical)
                        : x.hash != y.hash;
    if (differ)
        gpc_note(callbacks,
                 "warning: the coordinate systems %s: %s is in %s, and %s in %s; coordinates are compared as they "
                 "stand, so reproject one file first, as PDAL's filters.reprojection does",
                 coded ? "differ" : "may differ", a->name, name_of(x).text, b->name, name_of(y).text);
    return GPC_OK;
}
