/* Errors travel up as a status and one message; notes and progress go to whoever runs the job. */
#pragma once

#include "base/portable.h"
#include "gpucomp.h"

GPC_C_BEGIN

typedef struct gpc_error {
    char message[2048];
} gpc_error;

#define GPC_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Sets the message. */
void gpc_error_set(gpc_error *err, const char *format, ...) GPC_PRINTF(2);

/* Adds to the message. What does not fit is cut. */
void gpc_error_append(gpc_error *err, const char *format, ...) GPC_PRINTF(2);

/* Sets the message and has the value `status`. A macro, so that analysers see the value. */
#define GPC_FAIL(err, status, ...) (gpc_error_set(err, __VA_ARGS__), status)
#define GPC_NO_MEMORY(err) GPC_FAIL(err, GPC_ENOMEM, "out of memory; give a lower --memory")
#define GPC_NO_THREAD(err) GPC_FAIL(err, GPC_ENOMEM, "cannot start a thread; raise the limit that ulimit -u shows")

/* Returns a failed status to the caller. Only for functions that own nothing yet. */
#define GPC_TRY(call)                                                                                                  \
    do {                                                                                                               \
        gpc_status tried = (call);                                                                                     \
        if (tried != GPC_OK) return tried;                                                                             \
    } while (0)

typedef struct gpc_callbacks {
    gpc_progress_callback *progress;
    void *progress_user;
    gpc_note_callback *note;
    void *note_user;
    struct gpc_cancel_state *state; /* or NULL */
} gpc_callbacks;

/* For work that must tell the user nothing, such as opening a file for the second time. */
extern const gpc_callbacks gpc_no_callbacks;

/* Gives the user a note, if the job has a callback for those. */
void gpc_note(const gpc_callbacks *callbacks, const char *format, ...) GPC_PRINTF(2);

/* Calls the progress callback, and gives GPC_ECANCELLED if that wants to stop. Only the job's own thread may
 * call it. */
gpc_status gpc_report_progress(const gpc_callbacks *callbacks, const char *stage, double done, double total,
                               const char *unit, gpc_error *err);

GPC_C_END
