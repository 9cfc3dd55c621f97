/* Netpbm's binary grey picture, P5. */
#include "formats/strided.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_HEADER_BYTES = 4096, STEP_VALUES = 8192, WHITE = 255 };

/* Reads the header's next number, or gives 0. Comments run from # to the line's end. */
static uint64_t next_number(const char **at) {
    while (isspace((unsigned char)**at) || **at == '#') *at += **at == '#' ? strcspn(*at, "\n\r") : 1;
    return isdigit((unsigned char)**at) ? strtoull(*at, (char **)at, 10) : 0;
}

static gpc_status parse_header(const gpc_open_request *request, gpc_layout *layout, gpc_error *err) {
    const gpc_source *source = request->source;
    char header[MAX_HEADER_BYTES + 1] = "";
    GPC_TRY(gpc_source_read(source, header, gpc_min(source->bytes, MAX_HEADER_BYTES), 0, err));
    const char *at = header + 2;
    uint64_t width = next_number(&at), height = next_number(&at), white = next_number(&at);
    if (strncmp(header, "P5", 2) != 0 || !white || white > UINT16_MAX || !isspace((unsigned char)*at))
        return GPC_FAIL(err, GPC_EINPUT, "%s: this is no binary grey picture; save it as raw PGM (P5), or as .npy",
                        source->name);
    *layout = (gpc_layout){.offset = (uint64_t)(at + 1 - header),
                           .rows = height,
                           .columns = width,
                           .type = white > WHITE ? GPC_U16 : GPC_U8,
                           .swapped = white > WHITE};
    return gpc_layout_check_size(source, layout, err);
}

static gpc_status open_pgm(const gpc_open_request *request, gpc_rows **rows, gpc_error *err) {
    return gpc_strided_open(request, parse_header, rows, err);
}

/* The encoder's state. Values wait as float64 until all have come, since their range sets the greys. */
typedef struct picture {
    gpc_spill_buffer values;
    double min, max; /* Of the finite ones. */
} picture;

static gpc_status take_values(gpc_encoder *encoder, gpc_items items, const gpc_encoder_output *output, gpc_error *err) {
    picture *p = encoder->state;
    double values[STEP_VALUES];
    if (p->values.source.fd < 0) p->values = gpc_spill_buffer_new(output->scratch, 0);
    for (size_t done = 0, part; done < items.count; done += part) {
        part = gpc_min(items.count - done, STEP_VALUES);
        for (size_t i = 0; i < part; i++) {
            values[i] = gpc_value(items.values, items.table->dtype, done + i);
            if (!isfinite(values[i])) continue;
            p->min = gpc_lesser(values[i], p->min);
            p->max = gpc_greater(values[i], p->max);
        }
        GPC_TRY(gpc_spill_buffer_append(&p->values, values, part * sizeof *values, err));
    }
    return GPC_OK;
}

/* The lowest value is black, as is NaN, and the highest is white. Halving keeps the range from overflowing. */
static gpc_status write_greys(gpc_encoder *encoder, uint64_t count, const gpc_encoder_output *output, gpc_error *err) {
    const picture *p = encoder->state;
    double values[STEP_VALUES], half_range = p->max / 2 - p->min / 2;
    unsigned char greys[STEP_VALUES];
    for (uint64_t done = 0, total = p->values.source.bytes / sizeof *values, part; done < total; done += part) {
        part = gpc_min(total - done, STEP_VALUES);
        GPC_TRY(gpc_source_read(&p->values.source, values, part * sizeof *values, done * sizeof *values, err));
        for (size_t i = 0; i < part; i++) {
            double share = (values[i] / 2 - p->min / 2) / half_range;
            greys[i] = (unsigned char)(share > 0 ? rint(WHITE * gpc_lesser(share, 1)) : 0);
        }
        GPC_TRY(output->write(output, greys, part, err));
    }
    return GPC_OK;
}

static void close_picture(gpc_encoder *encoder) {
    gpc_spill_buffer_close(&((picture *)encoder->state)->values);
    free(encoder->state);
}

static gpc_status pgm_encoder(const gpc_format *format, const char *name, const gpc_table *table, gpc_encoder *encoder,
                              gpc_error *err) {
    picture *p = malloc(sizeof *p);
    if (!p) return GPC_NO_MEMORY(err);
    *p = (picture){gpc_spill_buffer_new(NULL, 0), INFINITY, -INFINITY};
    *encoder = (gpc_encoder){.state = p, .take = take_values, .finish = write_greys, .close = close_picture};
    encoder->header_bytes = (size_t)snprintf(encoder->header, sizeof encoder->header,
                                             "P5\n%" PRIu64 " %" PRIu64 "\n255\n", table->columns, table->rows);
    gpc_encoder_add_section(encoder, NULL, 1, table->rows * table->columns);
    return GPC_OK;
}

const gpc_format gpc_pgm_format = {.extension = "pgm",
                                   .dtype = GPC_UNSET,
                                   .signature = GPC_SIGNATURE("P5", NULL),
                                   .open = open_pgm,
                                   .writes = GPC_WRITES_VALUES,
                                   .encoder = pgm_encoder};
