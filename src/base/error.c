#include "base/error.h"

#include "base/cancel.h"

#include <stdarg.h>
#include <stdio.h>

const gpc_callbacks gpc_no_callbacks = {0};

void gpc_error_set(gpc_error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
}

void gpc_error_append(gpc_error *err, const char *format, ...) {
    size_t used = strlen(err->message);
    va_list args;
    va_start(args, format);
    vsnprintf(err->message + used, sizeof err->message - used, format, args);
    va_end(args);
}

void gpc_note(const gpc_callbacks *callbacks, const char *format, ...) {
    if (!callbacks->note) return;
    gpc_error note;
    va_list args;
    va_start(args, format);
    vsnprintf(note.message, sizeof note.message, format, args);
    va_end(args);
    callbacks->note(callbacks->note_user, note.message);
}

gpc_status gpc_report_progress(const gpc_callbacks *callbacks, const char *stage, double done, double total,
                               const char *unit, gpc_error *err) {
    bool cancels = callbacks->progress && callbacks->progress(callbacks->progress_user, stage, done, total, unit);
    struct gpc_cancel_state *state = callbacks->state;
    if (state) {
        state->stage = stage;
        state->unit = unit;
        state->done = done;
        state->total = total;
        if (cancels) state->cancelled = true;
    }
    return cancels ? GPC_FAIL(err, GPC_ECANCELLED, "cancelled") : GPC_OK;
}

gpc_status gpc_check_cancel(const gpc_callbacks *callbacks, gpc_error *err) {
    const struct gpc_cancel_state *state = callbacks ? callbacks->state : NULL;
    if (!state) return GPC_OK;
    if (state->cancelled) return GPC_FAIL(err, GPC_ECANCELLED, "cancelled");
    if (!pthread_equal(state->thread, pthread_self())) return GPC_OK;
    return gpc_report_progress(callbacks, state->stage, state->done, state->total, state->unit, err);
}
