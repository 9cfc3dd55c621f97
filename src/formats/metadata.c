#include "formats/format.h"

#include <xxhash.h>

void gpc_metadata_hash(gpc_metadata *metadata, const void *bytes, size_t count) {
    metadata->reading_hash = XXH3_64bits_withSeed(bytes, count, metadata->reading_hash);
}

void gpc_metadata_hash_order(gpc_metadata *metadata, const gpc_column_selection *selection) {
    gpc_metadata_hash(metadata, selection->columns, selection->count * sizeof *selection->columns);
}

static void hash_string(gpc_metadata *metadata, const char *text) { gpc_metadata_hash(metadata, text, strlen(text)); }

/* Options that are not set add nothing, so that checkpoints from before these options keep their hash. */
static void hash_text_options(gpc_metadata *metadata, const gpc_text_options *text) {
    const uint64_t set[] = {(uint64_t)text->delimiter, text->quote == GPC_MARK_NONE, text->comment == GPC_MARK_NONE,
                            text->first_line > 1 ? text->first_line : 0, text->missing != NULL};
    if (set[0] || set[1] || set[2] || set[3] || set[4]) gpc_metadata_hash(metadata, set, sizeof set);
    if (text->missing) hash_string(metadata, text->missing);
}

void gpc_metadata_init(gpc_metadata *metadata, const gpc_format *format, const gpc_read_options *options) {
    *metadata = (gpc_metadata){.format = format};
    hash_string(metadata, format ? format->extension : "");
    hash_string(metadata, options->columns ? options->columns : "");
    hash_string(metadata, options->header == GPC_UNSET ? "" : (options->header ? "yes" : "no"));
    for (size_t i = 0; i < GPC_LABEL_ROLES; i++) {
        metadata->labels[i] = gpc_labels_new(options->scratch, options->memory / 64);
        /* Without --columns, a label's column is left out of the values. */
        if (options->labels[i] && !options->columns) hash_string(metadata, options->labels[i]);
    }
    hash_text_options(metadata, &options->text);
}

void gpc_metadata_free(gpc_metadata *metadata) {
    for (size_t i = 0; i < GPC_LABEL_ROLES; i++) gpc_labels_close(&metadata->labels[i]);
    gpc_names_free(&metadata->names);
}

gpc_status gpc_metadata_compare(const gpc_metadata *a, const gpc_metadata *b, const gpc_callbacks *callbacks,
                                gpc_error *err) {
    const gpc_dataset *x = a->dataset, *y = b->dataset;
    if (x && y && x->crs && y->crs && strcmp(x->crs, y->crs) != 0)
        gpc_note(callbacks,
                 "warning: the coordinate systems differ: %s is in %s, and %s in %s; coordinates are compared as they "
                 "stand, so reproject one file first",
                 x->name, gpc_excerpt_of(x->crs).text, y->name, gpc_excerpt_of(y->crs).text);
    bool comparable = a->source && b->source && a->format && b->format && a->format->compare &&
                      a->format->compare == b->format->compare;
    return comparable ? a->format->compare(a->source, b->source, callbacks, err) : GPC_OK;
}

gpc_status gpc_metadata_length_unit(const gpc_metadata *metadata, const char **unit, gpc_error *err) {
    *unit = NULL;
    bool may_state = metadata->source && metadata->format && metadata->format->length_unit;
    return may_state ? metadata->format->length_unit(metadata->source, unit, err) : GPC_OK;
}

gpc_status gpc_follow_order(const gpc_names *names, gpc_column_selection *selection, const char *file,
                            const gpc_read_options *options, bool *reordered, gpc_error *err) {
    bool differs = false;
    if (options->order)
        GPC_TRY(gpc_names_match(names, options->order, options->columns ? NULL : selection, &differs, err));
    *reordered = differs && !options->columns;
    if (options->is_later_file) return GPC_OK;
    const char *other = options->follows_ref ? "REF" : "OBS";
    if (*reordered)
        gpc_note(options->callbacks,
                 "%s: its columns are matched to those of %s by name; --%s-columns sets another order", file, other,
                 options->follows_ref ? "obs" : "ref");
    else if (differs)
        gpc_note(options->callbacks,
                 "warning: %s: the chosen columns have the names of %s's in another order, and are "
                 "compared as chosen; choose both by name to match them",
                 file, other);
    return GPC_OK;
}
