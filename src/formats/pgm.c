#include "formats/pgm.h"

#include <ctype.h>
#include <stdlib.h>

enum { MAX_HEADER_BYTES = 4096, STEP_VALUES = 8192, WHITE = 255 };

/* Gives 0 for none. Remarks run from # to the line's end. */
static uint64_t next_number(const char **at) {
    while (isspace((unsigned char)**at) || **at == '#') *at += **at == '#' ? strcspn(*at, "\n\r") : 1;
    return isdigit((unsigned char)**at) ? strtoull(*at, (char **)at, 10) : 0;
}

gpc_status gpc_pgm_layout(const gpc_source *source, gpc_layout *layout, gpc_error *err) {
    char header[MAX_HEADER_BYTES + 1] = "";
    GPC_TRY(gpc_source_read(source, header, gpc_min(source->bytes, MAX_HEADER_BYTES), 0, err));
    const char *at = header + 2;
    uint64_t width = next_number(&at), height = next_number(&at), white = next_number(&at);
    if (strncmp(header, "P5", 2) != 0 || !white || white > UINT16_MAX || !isspace((unsigned char)*at))
        return GPC_FAIL(err, GPC_EINPUT, "%s: this is no binary grey picture; save it as raw PGM (P5), or as .npy",
                        source->name);
    *layout = (gpc_layout){(uint64_t)(at + 1 - header), height, width, white > WHITE ? GPC_U16 : GPC_U8,
                           .swapped = white > WHITE};
    return gpc_layout_check_size(source, layout, err);
}

gpc_status gpc_picture_add(gpc_picture *p, const gpc_piece *doubles, gpc_error *err) {
    if (!p->values.source.bytes) p->most = -(p->least = INFINITY);
    for (size_t at = 0; at < doubles->size; at += sizeof(double)) {
        double value;
        memcpy(&value, doubles->bytes + at, sizeof value);
        if (!isfinite(value)) continue;
        p->least = gpc_lesser(value, p->least);
        p->most = gpc_greater(value, p->most);
    }
    return gpc_spill_buffer_append(&p->values, doubles->bytes, doubles->size, err);
}

gpc_status gpc_picture_develop(const gpc_picture *p, gpc_status (*take)(void *context, gpc_piece greys, gpc_error *err),
                               void *context, gpc_error *err) {
    double values[STEP_VALUES], half_range = p->most / 2 - p->least / 2;
    unsigned char greys[STEP_VALUES];
    for (uint64_t done = 0, total = p->values.source.bytes / sizeof *values, part; done < total; done += part) {
        part = gpc_min(total - done, STEP_VALUES);
        GPC_TRY(gpc_source_read(&p->values.source, values, part * sizeof *values, done * sizeof *values, err));
        for (size_t i = 0; i < part; i++) {
            double share = (values[i] / 2 - p->least / 2) / half_range;
            greys[i] = (unsigned char)(share > 0 ? rint(WHITE * gpc_lesser(share, 1)) : 0);
        }
        GPC_TRY(take(context, (gpc_piece){(const char *)greys, part}, err));
    }
    return GPC_OK;
}
