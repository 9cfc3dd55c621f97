/* .parquet, .arrow and .feather, and a caller's tables, which the Arrow module reads and writes. */
#include "formats/arrow.h"

#include "formats/dataset_rows.h"

static gpc_status open_by(const char *symbol, const gpc_open_request *request, gpc_rows **rows, gpc_error *err) {
    void *open;
    GPC_TRY(gpc_module_symbol(&gpc_arrow_module, symbol, request->source->name, &open, err));
    return gpc_dataset_rows(request, (gpc_dataset_opener *)open, rows, err);
}

static gpc_status open_parquet(const gpc_open_request *request, gpc_rows **rows, gpc_error *err) {
    return open_by("gpc_open_parquet", request, rows, err);
}

static gpc_status open_ipc(const gpc_open_request *request, gpc_rows **rows, gpc_error *err) {
    return open_by("gpc_open_ipc", request, rows, err);
}

static gpc_status write_parquet(gpc_export *out, gpc_error *err) {
    void *write;
    GPC_TRY(gpc_module_symbol(&gpc_arrow_module, "gpc_write_parquet", out->name, &write, err));
    return ((gpc_export_function *)write)(out, err);
}

static const gpc_exporter exporter = {
    .contents = GPC_WRITES_ALL, .layout = GPC_EXPORT_LINES, .form = GPC_CELLS_NATIVE, .write = write_parquet};

const gpc_format gpc_parquet_format = {.extension = "parquet",
                                       .dtype = GPC_UNSET,
                                       .signature = GPC_SIGNATURE("PAR1", "a Parquet file; give --format parquet"),
                                       .module = &gpc_arrow_module,
                                       .open = open_parquet,
                                       .exporter = &exporter};

#define IPC_FORMAT(name)                                                                                               \
    {                                                                                                                  \
        .extension = (name), .dtype = GPC_UNSET,                                                                       \
        .signature = GPC_SIGNATURE("ARROW1", "an Arrow file; give --format arrow"), .module = &gpc_arrow_module,       \
        .open = open_ipc                                                                                               \
    }

const gpc_format gpc_arrow_format = IPC_FORMAT("arrow"), gpc_feather_format = IPC_FORMAT("feather");

static gpc_status open_imported(const gpc_open_request *request, gpc_rows **rows, gpc_error *err) {
    return open_by("gpc_open_imported", request, rows, err);
}

const gpc_format gpc_imported_table_format = {
    .extension = "arrow", .dtype = GPC_UNSET, .module = &gpc_arrow_module, .open = open_imported};

gpc_status gpc_import_table(struct ArrowArrayStream *stream, gpc_imported_table **table, gpc_error *err) {
    void *import;
    GPC_TRY(gpc_module_symbol(&gpc_arrow_module, "gpc_import_stream", "the table", &import, err));
    return ((gpc_table_importer *)import)(stream, table, err);
}
