#include "table/repeated_notes.h"

#include <ctype.h>
#include <xxhash.h>

static void take_note(void *context, const char *note) {
    gpc_repeated_notes *notes = context;
    size_t name_bytes = strlen(notes->file);
    uint64_t kind = 0;
    for (const char *at = note; *at; at++) {
        if (strncmp(at, notes->file, name_bytes) == 0)
            at += name_bytes - 1;
        else if (!isdigit((unsigned char)*at))
            kind = XXH3_64bits_withSeed(at, 1, kind);
    }
    for (size_t i = 0; i < notes->kind_count; i++) {
        if (notes->kinds[i] != kind) continue;
        notes->repeats++;
        return;
    }
    if (notes->kind_count < GPC_MAX_NOTE_KINDS) notes->kinds[notes->kind_count++] = kind;
    gpc_note(notes->user, "%s", note);
}

const gpc_callbacks *gpc_repeated_notes_begin(gpc_repeated_notes *notes, const gpc_callbacks *user) {
    *notes = (gpc_repeated_notes){.user = user, .callbacks = *user};
    notes->callbacks.note = user->note ? take_note : NULL;
    notes->callbacks.note_user = notes;
    return &notes->callbacks;
}

void gpc_repeated_notes_end(const gpc_repeated_notes *notes, const char *input) {
    if (notes->repeats) gpc_note(notes->user, "%s: its later files give %zu more such notes", input, notes->repeats);
}
