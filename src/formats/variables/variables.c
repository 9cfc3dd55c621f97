/* .h5, .hdf5 and .nc: files of variables, which a module each reads and writes. */
#include "base/files.h"
#include "formats/dataset_choice.h"
#include "formats/dataset_rows.h"
#include "formats/space.h"
#include "formats/variables/packing.h"
#include "formats/variables/shared_files.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SPAN_BYTES = 512 << 10, MAX_CACHE_BYTES = 64 << 20, MEASURED_TEXTS = 4096 };

/* An exporter holds it while it asks for kept columns, which may come from such a file too. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

typedef struct variables {
    gpc_dataset dataset;
    const gpc_variable_library *library;
    gpc_variable_file *file;
    const gpc_source *source;
    uint64_t memory;
    size_t cache_bytes;
    gpc_column *columns; /* These three have an item for each variable. */
    gpc_variable *stored;
    gpc_packing *packings;
} variables;

static bool has_varying_texts(const variables *v, uint32_t index) {
    return v->columns[index].type == GPC_COLUMN_TEXT && !v->stored[index].column.fixed_bytes;
}

static gpc_status read_texts(const variables *v, uint32_t index, const gpc_box *box, gpc_values *texts,
                             gpc_error *err) {
    gpc_values_clear(texts);
    pthread_mutex_lock(&lock);
    gpc_status status = v->library->read_texts(v->file, index, box, texts, err);
    pthread_mutex_unlock(&lock);
    return status;
}

static gpc_status measure_texts(variables *v, uint32_t index, gpc_error *err) {
    gpc_column *column = &v->columns[index];
    gpc_values texts = {0};
    gpc_status status = GPC_OK;
    column->fixed_bytes = 1;
    for (uint64_t done = 0, all = gpc_dimensions_size(&column->dimensions); done < all && status == GPC_OK;) {
        gpc_box box;
        done += gpc_space_box(&column->dimensions, done, MEASURED_TEXTS, &box);
        status = read_texts(v, index, &box, &texts, err);
        for (size_t i = 0; i < texts.count; i++)
            column->fixed_bytes = (uint32_t)gpc_max(column->fixed_bytes, gpc_span_size(gpc_values_at(&texts, 0, i)));
    }
    gpc_values_free(&texts);
    return status;
}

/* The library holds a chunk both packed and unpacked. */
static gpc_status prepare(gpc_dataset *dataset, uint32_t index, gpc_error *err) {
    variables *v = (variables *)dataset;
    uint64_t chunk_bytes = v->stored[index].chunk_bytes;
    if (chunk_bytes > v->memory / 4)
        return GPC_FAIL(err, GPC_EINPUT, "%s: '%s' is stored in chunks of %s, and --memory must hold four of them",
                        dataset->name, gpc_column_name(&v->columns[index]).text,
                        gpc_bytes_text((double)chunk_bytes).text);
    if (chunk_bytes) dataset->held_bytes = gpc_max(dataset->held_bytes, 2 * chunk_bytes + v->cache_bytes);
    return has_varying_texts(v, index) && !v->columns[index].fixed_bytes ? measure_texts(v, index, err) : GPC_OK;
}

static gpc_status read_padded_texts(const variables *v, const gpc_column_read *read, const gpc_box *box,
                                    gpc_error *err) {
    size_t size = v->columns[read->column].fixed_bytes;
    gpc_values texts = {0};
    gpc_status status = read_texts(v, read->column, box, &texts, err);
    for (size_t i = 0; i < texts.count; i++) {
        gpc_span text = gpc_values_at(&texts, 0, i);
        memcpy(memset((char *)read->values + i * size, 0, size), text.begin, gpc_min(size, gpc_span_size(text)));
    }
    gpc_values_free(&texts);
    return status;
}

/* Values that lie in one piece need neither the library nor its lock. */
typedef struct straight_read {
    const gpc_source *source;
    uint64_t offset;
    char *to;
} straight_read;

static gpc_status read_straight(void *context, size_t begin, size_t end, gpc_error *err) {
    const straight_read *r = context;
    return gpc_source_read(r->source, r->to + begin, end - begin, r->offset + begin, err);
}

static gpc_status read_variable(const variables *v, gpc_threads threads, const gpc_column_read *read,
                                const gpc_box *box, gpc_error *err) {
    const gpc_variable *stored = &v->stored[read->column];
    uint64_t first, count, size = gpc_column_value_bytes(&stored->column);
    if (has_varying_texts(v, read->column)) return read_padded_texts(v, read, box, err);
    if (stored->offset && gpc_box_is_run(&stored->column.dimensions, box, &first, &count)) {
        straight_read r = {v->source, stored->offset + first * size, read->values};
        GPC_TRY(gpc_parallel_try(threads, count * size, SPAN_BYTES, read_straight, &r, err));
    } else {
        count = gpc_box_size(&stored->column.dimensions, box);
        pthread_mutex_lock(&lock);
        gpc_status status = v->library->read(v->file, read->column, box, read->values, err);
        pthread_mutex_unlock(&lock);
        GPC_TRY(status);
    }
    gpc_unpack(&v->packings[read->column], v->columns[read->column].type, read->values, read->missing, count);
    return GPC_OK;
}

static gpc_status read_columns(gpc_dataset *dataset, gpc_threads threads, const gpc_column_read *reads,
                               size_t read_count, const gpc_box *box, gpc_error *err) {
    for (size_t i = 0; i < read_count; i++)
        GPC_TRY(read_variable((const variables *)dataset, threads, &reads[i], box, err));
    return GPC_OK;
}

static void close_variables(gpc_dataset *dataset) {
    variables *v = (variables *)dataset;
    pthread_mutex_lock(&lock);
    gpc_shared_file_close(v->file);
    pthread_mutex_unlock(&lock);
    free(v->columns);
    free(v->stored);
    free(v->packings);
    free(v);
}

static gpc_status list_variables(variables *v, const char *path, gpc_error *err) {
    uint32_t count = 0;
    GPC_TRY(gpc_shared_file_open(v->library, path, v->source, v->cache_bytes, &v->file, err));
    while (v->library->variable(v->file, count)) count++;
    v->dataset.columns = v->columns = calloc(count + (size_t)1, sizeof *v->columns);
    v->stored = calloc(count + (size_t)1, sizeof *v->stored);
    v->packings = calloc(count + (size_t)1, sizeof *v->packings);
    if (!v->columns || !v->stored || !v->packings) return GPC_NO_MEMORY(err);
    for (uint32_t i = 0; i < count; i++) {
        v->stored[i] = *v->library->variable(v->file, i);
        GPC_TRY(gpc_packing_read(v->library, v->file, i, &v->packings[i], &v->columns[i], err));
    }
    v->dataset.column_count = count;
    return GPC_OK;
}

static gpc_status copy_source(const gpc_source *source, int fd, const char *path, const gpc_callbacks *callbacks,
                              gpc_error *err) {
    char buffer[128 << 10];
    for (uint64_t done = 0, size; done < source->bytes; done += size) {
        size = gpc_min(sizeof buffer, source->bytes - done);
        GPC_TRY(gpc_report_progress(callbacks, "copying", (double)done, (double)source->bytes, "bytes", err));
        GPC_TRY(gpc_source_read(source, buffer, size, done, err));
        GPC_TRY(gpc_write_at(fd, path, buffer, size, done, err));
    }
    return GPC_OK;
}

/* The libraries open files only by name, so a pipe or a compressed file gets a copy that has one for that moment. An
 * absolute path also keeps NetCDF from taking a name for a URL. */
static gpc_status open_by_name(variables *v, const gpc_read_options *options, gpc_error *err) {
    const gpc_source *source = v->source;
    char path[PATH_MAX], absolute[PATH_MAX];
    bool copies = !source->opened.st_mode || source->is_stdin || source->decompressor;
    snprintf(path, sizeof path, copies ? "%s/gpucomp-XXXXXX" : "%s",
             copies ? gpc_scratch_folder(options->scratch) : source->name);
    int fd = copies ? mkostemp(path, O_CLOEXEC) : -1;
    if (copies && fd < 0) return gpc_file_error(err, gpc_scratch_folder(options->scratch), "create a scratch file");
    gpc_status status = copies ? copy_source(source, fd, path, options->callbacks, err) : GPC_OK;
    if (status == GPC_OK && !realpath(path, absolute)) status = gpc_file_error(err, path, "open");
    pthread_mutex_lock(&lock);
    if (status == GPC_OK) status = list_variables(v, absolute, err);
    pthread_mutex_unlock(&lock);
    if (!copies) return status;
    v->dataset.scratch_bytes = source->bytes;
    unlink(path);
    close(fd);
    return status;
}

static gpc_status open_with(const gpc_module *module, const gpc_source *source, const gpc_read_options *options,
                            gpc_dataset **dataset, gpc_error *err) {
    static const gpc_dataset_ops ops = {.prepare = prepare, .read = read_columns, .close = close_variables};
    void *library;
    GPC_TRY(gpc_module_symbol(module, "gpc_variables", source->name, &library, err));
    variables *v = malloc(sizeof *v);
    if (!v) return GPC_NO_MEMORY(err);
    *v = (variables){{&ops, source->name},
                     library,
                     .source = source,
                     .memory = options->memory,
                     .cache_bytes = gpc_min(options->memory / 32, MAX_CACHE_BYTES)};
    *dataset = &v->dataset;
    return open_by_name(v, options, err);
}

static gpc_status write_with(const gpc_module *module, gpc_export *out, gpc_error *err) {
    void *library;
    GPC_TRY(gpc_module_symbol(module, "gpc_variables", out->name, &library, err));
    pthread_mutex_lock(&lock);
    gpc_status status = ((const gpc_variable_library *)library)->write(out, err);
    pthread_mutex_unlock(&lock);
    return status;
}

static gpc_status open_hdf5_dataset(const gpc_source *source, const gpc_read_options *options, gpc_dataset **dataset,
                                    gpc_error *err) {
    return open_with(&gpc_hdf5_module, source, options, dataset, err);
}

static gpc_status open_netcdf_dataset(const gpc_source *source, const gpc_read_options *options, gpc_dataset **dataset,
                                      gpc_error *err) {
    return open_with(&gpc_netcdf_module, source, options, dataset, err);
}

static gpc_status open_hdf5(const gpc_open_request *request, gpc_rows **rows, gpc_error *err) {
    return gpc_dataset_rows(request, open_hdf5_dataset, rows, err);
}

static gpc_status open_netcdf(const gpc_open_request *request, gpc_rows **rows, gpc_error *err) {
    gpc_status status = gpc_dataset_rows(request, open_netcdf_dataset, rows, err);
    request->metadata->format_in_doubt = false; /* A damaged NetCDF-4 file would be taken for HDF5. */
    return status;
}

static gpc_status write_hdf5(gpc_export *out, gpc_error *err) { return write_with(&gpc_hdf5_module, out, err); }

static gpc_status write_netcdf(gpc_export *out, gpc_error *err) { return write_with(&gpc_netcdf_module, out, err); }

static const gpc_exporter hdf5_exporter = {
    .contents = GPC_WRITES_NEIGHBOURS, .layout = GPC_EXPORT_LISTS, .opens_by_name = true, .write = write_hdf5};

static const gpc_exporter netcdf_exporter = {.contents = GPC_WRITES_NEIGHBOURS | GPC_WRITES_COUNTS,
                                             .layout = GPC_EXPORT_GRID,
                                             .form = GPC_CELLS_PLAIN,
                                             .opens_by_name = true,
                                             .write = write_netcdf};

#define HDF5_FORMAT(name)                                                                                              \
    {                                                                                                                  \
        .extension = (name), .dtype = GPC_UNSET,                                                                       \
        .signature = GPC_SIGNATURE("\x89HDF", "an HDF5 or NetCDF-4 file; give --format h5 or nc"),                     \
        .module = &gpc_hdf5_module, .open = open_hdf5, .exporter = &hdf5_exporter                                      \
    }

const gpc_format gpc_h5_format = HDF5_FORMAT("h5"), gpc_hdf5_format = HDF5_FORMAT("hdf5");

const gpc_format gpc_nc_format = {.extension = "nc",
                                  .dtype = GPC_UNSET,
                                  .signature = GPC_SIGNATURE("CDF?\0", "a NetCDF file; give --format nc"),
                                  .module = &gpc_netcdf_module,
                                  .open = open_netcdf,
                                  .exporter = &netcdf_exporter};
