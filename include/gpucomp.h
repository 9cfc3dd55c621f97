/* gpucomp: exact nearest-neighbour search, on a GPU or the CPU, for arrays of any size.
 *
 * A job is one command of the program. It takes the program's options, by name and as text: see gpucomp(1).
 * Nothing here prints, exits or handles signals. Jobs may run on different threads; one job is for one thread. */
#ifndef GPUCOMP_H
#define GPUCOMP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GPC_API __attribute__((visibility("default")))

typedef enum gpc_status {
    GPC_OK = 0,
    GPC_EINPUT = 1,     /* bad arguments or bad input */
    GPC_EDEVICE = 2,    /* no usable GPU, or it failed */
    GPC_EIO = 3,        /* a read or a write failed */
    GPC_ENOMEM = 4,     /* memory ran out */
    GPC_ECANCELLED = 5, /* the progress callback asked to stop */
    GPC_EPIPE = 6,      /* the reader of an output went away */
    GPC_EJOBS = 7       /* some jobs of a file failed */
} gpc_status;

/* One cell of a knn result. A missing neighbour has ref -1. */
typedef struct gpc_neighbour {
    int64_t ref;
    double distance;
} gpc_neighbour;

/* One line of a radius result. */
typedef struct gpc_pair {
    int64_t obs, ref;
    double distance;
} gpc_pair;

GPC_API const char *gpc_version(void);

/* ---- What can be asked. The library owns these records; later versions may append fields. ---- */

typedef struct gpc_command_info {
    const char *name;
    const char *operands; /* such as "OBS REF" */
    const char *help;
    const char *const *words; /* that its operand may be, ended by NULL; or NULL */
} gpc_command_info;

typedef struct gpc_option_info {
    const char *name;
    char letter;       /* the short flag, or 0 */
    const char *value; /* such as "SIZE"; NULL for a switch */
    const char *help;
    const char *const *words; /* usual values, ended by NULL; or NULL */
} gpc_option_info;

/* Both count from 0, and give NULL past the last. */
GPC_API const gpc_command_info *gpc_command_at(size_t index);
GPC_API const gpc_option_info *gpc_option_at(const char *command, size_t index);
/* The command that a mistyped name is nearest to, or NULL. */
GPC_API const gpc_command_info *gpc_command_like(const char *name);

/* ---- A context owns what its jobs share. It must outlive them. ---- */

typedef struct gpc_context gpc_context;

GPC_API gpc_context *gpc_context_new(void); /* NULL when out of memory */
GPC_API void gpc_context_free(gpc_context *context);
/* Before its first job: it then keeps the last jobs' buffers, on the host and on GPUs, until it is freed. */
GPC_API void gpc_context_keep_buffers(gpc_context *context);

/* ---- Jobs. Strings are copied; arrays are borrowed until the job is freed. ---- */

typedef struct gpc_job gpc_job;

/* Gives GPC_EINPUT for an unknown command. */
GPC_API gpc_status gpc_job_new(gpc_context *context, const char *command, gpc_job **job);
GPC_API void gpc_job_free(gpc_job *job);

/* A switch takes "true" or "false"; NULL means "true". Each "output" adds a file, and "-" is standard output. */
GPC_API gpc_status gpc_job_set(gpc_job *job, const char *name, const char *value);

/* Operands, in the command line's order: knn's OBS and REF, or gen's KIND. */
GPC_API gpc_status gpc_job_add_operand(gpc_job *job, const char *text);
/* An operand in host memory, row after row. `dtype` is one of --dtype's words. */
GPC_API gpc_status gpc_job_add_array(gpc_job *job, const void *values, const char *dtype, uint64_t rows,
                                     uint64_t columns);
/* An output in host memory: rows x k gpc_neighbour for knn, rows x dim values for gen, and for radius a
 * gpc_pair for each pair or an int64_t for each count. The statistics tell how many "pairs" there were. */
GPC_API gpc_status gpc_job_set_output_array(gpc_job *job, void *memory, size_t bytes);

/* The next functions take a GPU's number for memory on it, and then that GPU is the default device. A run first waits
 * for CUDA's legacy default stream, and has finished with the memory when it returns. */
#define GPC_HOST (-1)

/* An operand as NumPy describes one: `type` is such as "<f4" or "<i8", and the strides are in bytes. It must be in
 * C or Fortran order; in C order, one on the host may have gaps. */
GPC_API gpc_status gpc_job_add_view(gpc_job *job, const void *values, const char *type, const uint64_t shape[2],
                                    const int64_t strides[2], int gpu);
/* An output of one field of a search's cells, at 8 bytes each: "obs", "ref", "distance" or "count". NULL is whole
 * cells. */
GPC_API gpc_status gpc_job_set_output_field(gpc_job *job, const char *field, void *memory, size_t bytes, int gpu);
/* The same where the size is not known: after the run, the second gives host memory for the caller to free(), or
 * NULL for no bytes. */
GPC_API gpc_status gpc_job_collect_field(gpc_job *job, const char *field);
GPC_API void *gpc_job_take_field(gpc_job *job, const char *field, size_t *bytes);

/* To search REF in parts. Different keys may give one distance, so lists must be merged by key. The first makes knn
 * give keys in place of distances. The second merges `rows` lists of k, whose refs must count across all parts. The
 * third turns keys into distances, by the job's metric. */
GPC_API void gpc_job_keep_keys(gpc_job *job);
GPC_API gpc_status gpc_merge_lists(gpc_neighbour *into, const gpc_neighbour *other, uint64_t rows, uint64_t k);
GPC_API void gpc_job_finish_keys(const gpc_job *job, gpc_neighbour *cells, size_t count);

/* Callbacks come on the thread that runs the job. `unit` is "rows", "bytes" or "jobs"; a `total` of 0 is unknown.
 * Return nonzero to cancel. */
typedef int gpc_progress_callback(void *user, const char *stage, double done, double total, const char *unit);
typedef void gpc_note_callback(void *user, const char *text);
GPC_API void gpc_job_on_progress(gpc_job *job, gpc_progress_callback *callback, void *user);
GPC_API void gpc_job_on_note(gpc_job *job, gpc_note_callback *callback, void *user);

GPC_API gpc_status gpc_job_run(gpc_job *job);

/* Texts for people, never NULL, valid until the next call that changes the job. */
GPC_API const char *gpc_job_message(const gpc_job *job);   /* why the last call failed */
GPC_API const char *gpc_job_report(const gpc_job *job);    /* the answer of "devices", "info", "recall" or "dry-run" */
GPC_API const char *gpc_job_summary(const gpc_job *job);   /* what the run did */
GPC_API const char *gpc_job_histogram(const gpc_job *job); /* of knn's nearest distances */
/* The JSON that "stats" writes. */
GPC_API const char *gpc_job_stats(const gpc_job *job);

#ifdef __cplusplus
}
#endif
#endif
