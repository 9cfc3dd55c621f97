#include "formats/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <xxhash.h>

/* Each axis has lists of words, the plainest first. */
typedef const char *const word_list[5];
static word_list latitudes[] = {{"lat", "latitude"}, {"dec", "declination"}, {"y"}};
static word_list longitudes[] = {{"lon", "lng", "long", "longitude"}, {"ra"}, {"x"}};

static uint64_t hash_name(gpc_span name) {
    uint64_t hash = 0;
    for (const char *at = name.begin; at < name.end; at++) {
        char lower = (char)tolower((unsigned char)*at);
        hash = XXH3_64bits_withSeed(&lower, 1, hash);
    }
    return hash;
}

void gpc_names_free(gpc_names *names) {
    free(names->hashes);
    free(names->texts);
    *names = (gpc_names){0};
}

gpc_status gpc_names_of(gpc_names *names, const gpc_column_selection *selection, gpc_heading heading, gpc_error *err) {
    gpc_names_free(names);
    if (!heading.names || !selection->count) return GPC_OK;
    size_t bytes = selection->count;
    for (uint32_t i = 0; i < selection->count; i++) bytes += gpc_span_size(heading.names[selection->columns[i]]);
    names->hashes = malloc(selection->count * sizeof *names->hashes);
    char *to = names->texts = malloc(bytes);
    if (!names->hashes || !to) return GPC_NO_MEMORY(err);
    names->count = selection->count;
    for (uint32_t i = 0; i < selection->count; i++, *to++ = 0) {
        gpc_span name = heading.names[selection->columns[i]];
        names->hashes[i] = hash_name(name);
        to = mempcpy(to, name.begin, gpc_span_size(name));
    }
    return GPC_OK;
}

typedef struct named_column {
    uint64_t hash;
    uint32_t column;
} named_column;

static int compare_names(const void *a, const void *b) {
    uint64_t left = ((const named_column *)a)->hash, right = ((const named_column *)b)->hash;
    return (left > right) - (left < right);
}

gpc_status gpc_names_match(const gpc_names *names, const gpc_names *wanted, gpc_column_selection *selection,
                           bool *differs, gpc_error *err) {
    size_t count = names->count;
    *differs =
        count && count == wanted->count && memcmp(names->hashes, wanted->hashes, count * sizeof *names->hashes) != 0;
    if (!*differs) return GPC_OK;
    named_column *own = malloc(2 * count * sizeof *own);
    if (!own) return GPC_NO_MEMORY(err);
    named_column *other = own + count;
    for (uint32_t i = 0; i < count; i++) {
        own[i] = (named_column){names->hashes[i], selection ? selection->columns[i] : i};
        other[i] = (named_column){wanted->hashes[i], i};
    }
    qsort(own, count, sizeof *own, compare_names);
    qsort(other, count, sizeof *other, compare_names);
    for (size_t i = 0; i < count; i++)
        *differs &= own[i].hash == other[i].hash && !(i && own[i].hash == own[i - 1].hash);
    for (size_t i = 0; *differs && selection && i < count; i++) selection->columns[other[i].column] = own[i].column;
    free(own);
    return GPC_OK;
}

static bool is_any(gpc_span span, const char *const *words) {
    while (*words && !gpc_span_is(span, *words)) words++;
    return *words;
}

/* As in "Latitude (deg)", "pickup_lat" and "decimalLatitude". */
static bool holds_any(gpc_span name, const char *const *words) {
    for (const char *at = name.begin, *end; at < name.end; at = end + (end == at)) {
        end = at;
        while (end < name.end && isalpha((unsigned char)*end) &&
               !(end > at && islower((unsigned char)end[-1]) && isupper((unsigned char)*end)))
            end++;
        if (is_any((gpc_span){at, end}, words)) return true;
    }
    return false;
}

/* Returns how many columns match the first list that any matches. Whole names come before parts of names. */
static uint32_t find_named(gpc_heading heading, const word_list *lists, size_t list_count, uint32_t *column) {
    uint32_t matches = 0;
    for (size_t round = 0; round < 2 * list_count && !matches; round++) {
        for (uint32_t c = 0; c < heading.width; c++) {
            if (!(round % 2 ? holds_any : is_any)(heading.names[c], lists[round / 2])) continue;
            matches++;
            *column = c;
        }
    }
    return matches;
}

gpc_status gpc_column_selection_lat_lon(gpc_column_selection *selection, gpc_heading heading, bool axes,
                                        gpc_error *err) {
    size_t lists = axes ? GPC_COUNT(latitudes) : 1;
    uint32_t latitude = 0, longitude = 0;
    uint32_t north = find_named(heading, latitudes, lists, &latitude);
    uint32_t east = find_named(heading, longitudes, lists, &longitude);
    selection->count = 0;
    if (heading.width == 2 && north + east == 1) { /* then the other is the other */
        latitude = north ? latitude : 1 - longitude;
        longitude = 1 - latitude;
    } else if (!north || !east || latitude == longitude) {
        return GPC_OK;
    }
    if (north > 1 || east > 1)
        return GPC_FAIL(err, GPC_EINPUT, "%s: several columns could be the %s; choose with --columns LAT,LON",
                        heading.file, north > 1 ? "latitude" : "longitude");
    GPC_TRY(gpc_column_selection_add(selection, latitude, err));
    return gpc_column_selection_add(selection, longitude, err);
}

bool gpc_name_is_coordinate(gpc_span name) {
    static word_list others = {"z", "easting", "northing"};
    bool found = holds_any(name, others);
    for (size_t i = 0; i < GPC_COUNT(latitudes); i++)
        found |= holds_any(name, latitudes[i]) || holds_any(name, longitudes[i]);
    return found;
}
