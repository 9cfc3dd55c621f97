#include "formats/labels.h"

#include "formats/text/escape.h"

enum { BATCH_LABELS = 2048, BATCH_BYTES = 64 << 10 };

gpc_labels gpc_labels_new(const char *scratch, size_t memory) {
    return (gpc_labels){gpc_spill_buffer_new(scratch, memory), gpc_spill_buffer_new(scratch, memory)};
}

void gpc_labels_close(gpc_labels *labels) {
    gpc_spill_buffer_close(&labels->ends);
    gpc_spill_buffer_close(&labels->text);
}

gpc_status gpc_labels_add(gpc_labels *labels, const gpc_span *fields, size_t stride, size_t count,
                          char *(*decode)(char *to, gpc_span field), gpc_error *err) {
    char text[BATCH_BYTES + GPC_MAX_LABEL_BYTES], escaped[2 * GPC_MAX_LABEL_BYTES + 3];
    uint64_t ends[BATCH_LABELS];
    for (size_t done = 0, part; done < count; done += part) {
        char *to = text;
        for (part = 0; done + part < count && part < BATCH_LABELS && to < text + BATCH_BYTES; part++) {
            gpc_span field = fields[(done + part) * stride];
            const char *begin = to;
            to = decode ? decode(to, field) : mempcpy(to, field.begin, (size_t)(field.end - field.begin));
            size_t in_csv = (size_t)(gpc_csv_escape(escaped, (gpc_span){begin, to}) - escaped);
            labels->longest_in_csv = gpc_max(labels->longest_in_csv, in_csv);
            ends[part] = labels->text.source.bytes + (size_t)(to - text);
        }
        GPC_TRY(gpc_spill_buffer_append(&labels->text, text, (size_t)(to - text), err));
        GPC_TRY(gpc_spill_buffer_append(&labels->ends, ends, part * sizeof *ends, err));
    }
    return GPC_OK;
}

bool gpc_labels_get(const gpc_labels *labels, uint64_t row, char buffer[GPC_MAX_LABEL_BYTES], gpc_span *label) {
    const uint64_t *held = (const uint64_t *)labels->ends.heap;
    if (held && labels->text.heap) {
        *label = (gpc_span){labels->text.heap + (row ? held[row - 1] : 0), labels->text.heap + held[row]};
        return true;
    }
    uint64_t ends[2] = {0}; /* Of the row before, and of this one. */
    size_t known = row == 0;
    gpc_error ignored;
    if (gpc_source_read(&labels->ends.source, ends + known, (2 - known) * sizeof *ends,
                        (row + known - 1) * sizeof *ends, &ignored) != GPC_OK ||
        ends[1] - ends[0] > GPC_MAX_LABEL_BYTES)
        return false;
    *label = (gpc_span){buffer, buffer + (ends[1] - ends[0])};
    return gpc_source_read(&labels->text.source, buffer, ends[1] - ends[0], ends[0], &ignored) == GPC_OK;
}
