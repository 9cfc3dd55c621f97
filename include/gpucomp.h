/* gpucomp: exact nearest-neighbour search, on a GPU or the CPU, for arrays of any size.
 *
 * A job is one command of the program. It takes the program's options, by name and as text: see gpucomp(1).
 * Nothing here prints or exits, and only gpc_catch_mapping_faults handles a signal.
 * Jobs may run on different threads; one job is for one thread. */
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

/* One neighbour in a knn result. A missing neighbour has ref -1. */
typedef struct gpc_neighbour {
    int64_t ref;
    double distance;
} gpc_neighbour;

/* One line of a radius result. */
typedef struct gpc_pair {
    int64_t obs, ref;
    double distance;
} gpc_pair;

/* The library's version, such as "0.1.0". */
GPC_API const char *gpc_version(void);

/* Installs a SIGBUS handler for the whole process, so that a mapped input that shrinks, or whose disk fails, ends its
 * job with GPC_EIO. From then on, local files are mapped by default. Without this call the library handles no signals,
 * and maps only where the option "io" is "map". */
GPC_API void gpc_catch_mapping_faults(void);

/* ---- Commands and their options. The library owns these records; later versions may append fields. ---- */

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
    const char *group;        /* its heading in --help; NULL for the common options, which come first */
} gpc_option_info;

/* The commands, counted from 0. Gives NULL past the last. */
GPC_API const gpc_command_info *gpc_command_at(size_t index);

/* The options of a command, counted from 0. Gives NULL past the last, and for an unknown command. */
GPC_API const gpc_option_info *gpc_option_at(const char *command, size_t index);
/* The command that a mistyped name is nearest to, or NULL. */
GPC_API const gpc_command_info *gpc_command_like(const char *name);

/* ---- A context owns what its jobs share. It must outlive them. ---- */

typedef struct gpc_context gpc_context;

/* Makes a context, which holds threads and open GPUs. Gives NULL when out of memory. */
GPC_API gpc_context *gpc_context_new(void);

/* Frees a context, after all its jobs. It may be NULL. */
GPC_API void gpc_context_free(gpc_context *context);

/* Makes the context keep the last job's buffers, on the host and on GPUs, so that the next job starts sooner. They are
 * freed with the context. Call it before the first job. */
GPC_API void gpc_context_keep_buffers(gpc_context *context);

/* ---- Jobs. Strings are copied; arrays are borrowed until the job is freed. ---- */

typedef struct gpc_job gpc_job;

/* Makes a job of a command, such as "knn". Gives GPC_EINPUT for an unknown command. */
GPC_API gpc_status gpc_job_new(gpc_context *context, const char *command, gpc_job **job);

/* Frees a job that is not running. It may be NULL. */
GPC_API void gpc_job_free(gpc_job *job);

/* Sets an option, by its name without dashes. A switch takes "true" or "false", and NULL means "true". Each "output"
 * adds a file, and "-" is standard output. */
GPC_API gpc_status gpc_job_set(gpc_job *job, const char *name, const char *value);

/* Adds the next operand, in the command line's order: a file such as knn's OBS and REF, or a word such as
 * gen's KIND. */
GPC_API gpc_status gpc_job_add_operand(gpc_job *job, const char *text);

/* Adds an array in host memory as the next operand. It lies row after row, and `dtype` is one of --dtype's words. */
GPC_API gpc_status gpc_job_add_array(gpc_job *job, const void *values, const char *dtype, uint64_t rows,
                                     uint64_t columns);

/* Adds many files as the next operand. Their rows count on from file to file, in this order. */
GPC_API gpc_status gpc_job_add_files(gpc_job *job, const char *const *paths, size_t count);

/* Adds a table as the next operand, by the Arrow C stream interface. It is read as the same table in a Parquet file
 * would be. The stream is read to its end now, and the job holds its batches without copying them. Afterwards the
 * caller releases the stream, unless its `release` is NULL. */
struct ArrowArrayStream;
GPC_API gpc_status gpc_job_add_table(gpc_job *job, struct ArrowArrayStream *stream);

/* Stores `bytes` of a file, from `offset` on, and returns nonzero if it cannot. It may be called on any thread. */
typedef int gpc_read_callback(void *user, uint64_t offset, void *to, size_t bytes);

/* Adds a file of so many bytes that the caller reads, as the next operand. `format` is one of --format's words that
 * needs no module. It is asked for large pieces, mostly in order, of at most a 32nd of "memory". */
GPC_API gpc_status gpc_job_add_reader(gpc_job *job, const char *format, uint64_t bytes, gpc_read_callback *callback,
                                      void *user);

/* Sends the result to host memory. knn writes rows x k gpc_neighbour, and gen rows x dim values. radius writes a
 * gpc_pair for each pair, or with "count" or "components" an int64_t for each row; "pairs" in the statistics tells how
 * many pairs there were. */
GPC_API gpc_status gpc_job_set_output_array(gpc_job *job, void *memory, size_t bytes);

/* Where a function takes `gpu`, that is this for host memory, or the number of the GPU that holds the memory. That GPU
 * is then the job's default device. A run first waits for CUDA's legacy default stream, has finished with the memory
 * when it returns, and leaves the calling thread's current device as it was. */
#define GPC_HOST (-1)

/* Adds an array as the next operand, described as NumPy does: `type` is such as "<f4" or "<i8", and the strides are in
 * bytes. It must be in C or Fortran order. Only an array in C order on the host may have gaps. */
GPC_API gpc_status gpc_job_add_view(gpc_job *job, const void *values, const char *type, const uint64_t shape[2],
                                    const int64_t strides[2], int gpu);

/* Gives the groups of one side, which is "obs" or "ref", in place of the option "obs-group-file" or "ref-group-file".
 * They are whole numbers of any type, with NaN for none, and are described as for gpc_job_add_view. They are fastest as
 * "<i4". */
GPC_API gpc_status gpc_job_set_groups(gpc_job *job, const char *side, const void *values, const char *type,
                                      uint64_t rows, int64_t stride, int gpu);

/* Sends one field of a search's results to memory, at 8 bytes for each result. The field is "obs", "ref", "distance",
 * "count" or "component". With NULL, whole results are written, as by gpc_job_set_output_array. */
GPC_API gpc_status gpc_job_set_output_field(gpc_job *job, const char *field, void *memory, size_t bytes, int gpu);

/* Has the job collect one field in host memory of its own, for a result whose size is not known before. */
GPC_API gpc_status gpc_job_collect_field(gpc_job *job, const char *field);

/* After the run, gives a collected field and its size. The caller must free() it. Gives NULL if it has no bytes. */
GPC_API void *gpc_job_take_field(gpc_job *job, const char *field, size_t *bytes);

/* Makes knn give keys in place of distances, so that REF can be searched in parts. A key is the number by which
 * neighbours are ranked. Different keys may give the same distance, so the parts' lists must be merged by key. */
GPC_API void gpc_job_keep_keys(gpc_job *job);

/* Merges each of `rows` lists of k neighbours with its counterpart in `other`, and keeps the best k. The lists must
 * hold keys, and their refs must count across all parts of REF. */
GPC_API gpc_status gpc_merge_lists(gpc_neighbour *into, const gpc_neighbour *other, uint64_t rows, uint64_t k);

/* Turns the keys of `count` neighbours into distances, by the job's metric. */
GPC_API void gpc_job_finish_keys(const gpc_job *job, gpc_neighbour *neighbours, size_t count);

/* Is told how far a stage of the job has come, and returns nonzero to cancel the job. `unit` is "rows", "bytes",
 * "files" or "jobs". A `total` of 0 is unknown. */
typedef int gpc_progress_callback(void *user, const char *stage, double done, double total, const char *unit);

/* Is given a note or a warning for the user, as one line. */
typedef void gpc_note_callback(void *user, const char *text);

/* Sets the progress callback. It is called on the thread that runs the job. */
GPC_API void gpc_job_on_progress(gpc_job *job, gpc_progress_callback *callback, void *user);

/* Sets the callback for notes. It is called on the thread that runs the job. */
GPC_API void gpc_job_on_note(gpc_job *job, gpc_note_callback *callback, void *user);

/* Runs the job, and returns when it is done. After a failure, gpc_job_message tells why. A job may be run again. */
GPC_API gpc_status gpc_job_run(gpc_job *job);

/* ---- An index is a REF that is prepared once, for any number of queries. Its context must outlive it. ---- */

typedef struct gpc_index gpc_index;

/* Reads and prepares the only operand of a "knn" job as REF. The index lies on the job's "device", or without one where
 * the operand does, and has its own copy of an array. It gives GPC_ENOMEM if that does not fit the job's "memory" or
 * "device-memory". On success the index owns the job. After a failure the caller does, and gpc_job_message
 * tells why. */
GPC_API gpc_status gpc_index_new(gpc_job *job, gpc_index **index);

/* Frees an index, after all its queries. It may be NULL. */
GPC_API void gpc_index_free(gpc_index *index);

/* Makes a "knn" or "radius" job whose REF is the index, and whose only operand will be OBS. It starts with the index's
 * options, and refuses those that would change the index. Any number of threads may make and run queries at once. A
 * query has a summary, a histogram and statistics only if "verbose" or "stats" is set. */
GPC_API gpc_status gpc_index_new_query(gpc_index *index, const char *command, gpc_job **query);

/* The index owns this record; later versions may append fields. */
typedef struct gpc_index_info {
    uint64_t rows, columns;
    uint64_t bytes;     /* that it takes on its device */
    const char *device; /* such as "cpu" or "gpu:0" */
    const char *method;
} gpc_index_info;

/* What an index holds. */
GPC_API const gpc_index_info *gpc_index_describe(const gpc_index *index);

/* ---- Texts for people. They are never NULL, and are valid until the next call that changes the job. ---- */

/* Why the last call failed. */
GPC_API const char *gpc_job_message(const gpc_job *job);

/* What the program prints on standard output for a command that reports, such as "info", or for a dry run. */
GPC_API const char *gpc_job_report(const gpc_job *job);

/* One line on what the run did. */
GPC_API const char *gpc_job_summary(const gpc_job *job);

/* A histogram of knn's nearest distances, drawn in text. */
GPC_API const char *gpc_job_histogram(const gpc_job *job);

/* The JSON that "stats" writes. */
GPC_API const char *gpc_job_stats(const gpc_job *job);

#ifdef __cplusplus
}
#endif
#endif
