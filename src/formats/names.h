/* What the names of columns tell: which are coordinates, and which go together in two inputs. */
#pragma once

#include "formats/columns.h"

/* The names of the chosen columns, in their order. Without a header it is empty. */
typedef struct gpc_names {
    uint64_t *hashes; /* They ignore letter case. */
    uint32_t count;
    char *texts; /* With a zero byte after each. */
} gpc_names;

/* Replaces `names` by those of `selection`. */
gpc_status gpc_names_of(gpc_names *names, const gpc_column_selection *selection, gpc_heading heading, gpc_error *err);
/* Frees the names, and leaves them empty. */
void gpc_names_free(gpc_names *names);

/* Sets `differs` if `names` are the `wanted` ones in another order, with none twice. Then `selection`, unless it is
 * NULL, is put in the wanted order. */
gpc_status gpc_names_match(const gpc_names *names, const gpc_names *wanted, gpc_column_selection *selection,
                           bool *differs, gpc_error *err);

/* Chooses latitude, then longitude; or nothing, if the names lack either. With `axes`, dec and y are latitudes too, and
 * ra and x longitudes, where no column has a plainer name. */
gpc_status gpc_column_selection_lat_lon(gpc_column_selection *selection, gpc_heading heading, bool axes,
                                        gpc_error *err);

/* Whether a name is that of a coordinate, such as "x", "POINT_Y", "Latitude (deg)" and "easting". */
bool gpc_name_is_coordinate(gpc_span name);
