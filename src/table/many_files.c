#include "table/many_files.h"

#include "core/points.h"
#include "table/file_rows.h"
#include "table/repeated_notes.h"

#include <pthread.h>
#include <stdlib.h>

enum { MAX_IDLE_FILES = 4, MAX_FILES_AT_ONCE = 8 };

/* An open file, in a list that has the latest first. */
typedef struct entry {
    gpc_open_file file;
    size_t number;
    unsigned users;
    struct entry *next;
} entry;

typedef struct many_files {
    gpc_rows rows;
    const gpc_file_set *set;
    gpc_read_options options; /* With which a file is opened again. */
    gpc_names order;
    gpc_file_id *ids;
    size_t held_bytes;
    uint64_t scratch_bytes;
    entry *lead; /* The first file with rows. The input's metadata points into it, so it stays open. */
    entry *open;
    pthread_mutex_t lock;
} many_files;

static void close_entry(entry *e) {
    if (e) gpc_open_file_close(&e->file);
    free(e);
}

static gpc_status open_again(many_files *m, size_t number, entry **opened, gpc_error *err) {
    entry *e = *opened = calloc(1, sizeof *e);
    if (!e) return GPC_NO_MEMORY(err);
    e->number = number;
    gpc_open_file_init(&e->file, m->set->paths[number], &m->options);
    GPC_TRY(gpc_open_file_open(&e->file, NULL, m->rows.bytes_read, err));
    const gpc_rows *rows = e->file.rows;
    bool same = rows->count == m->set->first_rows[number + 1] - m->set->first_rows[number] &&
                rows->columns == m->rows.columns && gpc_dtype_size(rows->dtype) <= gpc_dtype_size(m->rows.dtype);
    return same ? gpc_file_id_verify(&m->ids[number], err) : gpc_file_changed(rows->name, err);
}

/* Two threads may open the same file at once, which does no harm. */
static gpc_status acquire(many_files *m, size_t number, entry **acquired, gpc_error *err) {
    pthread_mutex_lock(&m->lock);
    entry *e = m->lead && m->lead->number == number ? m->lead : m->open;
    while (e && e->number != number) e = e->next;
    if (e) e->users++;
    pthread_mutex_unlock(&m->lock);
    if (!e) {
        gpc_status status = open_again(m, number, &e, err);
        if (status != GPC_OK) {
            close_entry(e);
            return status;
        }
        pthread_mutex_lock(&m->lock);
        e->users = 1;
        e->next = m->open;
        m->open = e;
        pthread_mutex_unlock(&m->lock);
    }
    *acquired = e;
    return GPC_OK;
}

static void release(many_files *m, entry *released) {
    entry *surplus = NULL;
    size_t idle = 0, allowed = m->rows.sequential ? 1 : MAX_IDLE_FILES;
    pthread_mutex_lock(&m->lock);
    released->users--;
    for (entry **link = &m->open; *link; link = &(*link)->next) {
        if ((*link)->users || ++idle <= allowed) continue;
        surplus = *link;
        *link = surplus->next;
        break;
    }
    pthread_mutex_unlock(&m->lock);
    close_entry(surplus);
}

/* One call of read_rows. */
typedef struct reading {
    many_files *from;
    gpc_threads threads; /* For each file. */
    size_t first_file;
    uint64_t first, end;
    char *to;
} reading;

static gpc_status read_file(const reading *r, size_t number, gpc_error *err) {
    many_files *m = r->from;
    const uint64_t *own = m->set->first_rows + number;
    uint64_t first = gpc_max(r->first, own[0]), end = gpc_min(r->end, own[1]);
    char *to = r->to + (first - r->first) * gpc_rows_row_bytes(&m->rows);
    entry *e;
    if (first == end) return GPC_OK;
    GPC_TRY(acquire(m, number, &e, err));
    gpc_rows *rows = e->file.rows;
    gpc_status status = gpc_rows_read(rows, r->threads, first - own[0], end - first, to, err);
    /* A compressed stream's checksum is at its end, and the file will be closed before the input is verified. */
    if (status == GPC_OK && rows->sequential && end == own[1]) status = gpc_rows_verify(rows, err);
    if (status == GPC_OK) gpc_widen(to, rows->dtype, m->rows.dtype, (end - first) * rows->columns);
    release(m, e);
    return status;
}

static gpc_status read_files(void *context, size_t begin, size_t end, gpc_error *err) {
    const reading *r = context;
    for (size_t i = begin; i < end; i++) GPC_TRY(read_file(r, r->first_file + i, err));
    return GPC_OK;
}

static gpc_status read_rows(gpc_rows *rows, gpc_threads threads, uint64_t first, size_t count, void *to,
                            gpc_error *err) {
    many_files *m = (many_files *)rows;
    if (!count) return GPC_OK;
    reading r = {m, threads, gpc_file_set_find(m->set, first), .first = first, .end = first + count, .to = to};
    size_t files = gpc_file_set_find(m->set, r.end - 1) - r.first_file + 1;
    threads.count = rows->sequential ? 1 : (unsigned)gpc_min(threads.count, MAX_FILES_AT_ONCE);
    if (files > 2 && !rows->sequential)
        r.threads.count = (unsigned)gpc_ceil_div(r.threads.count, gpc_min(threads.count, files - 1));
    return gpc_parallel_try(threads, files, 1, read_files, &r, err);
}

static gpc_status fail_at(gpc_rows *rows, uint64_t row, const char *cause, gpc_error *err) {
    const gpc_file_set *set = ((many_files *)rows)->set;
    size_t file = gpc_file_set_find(set, row);
    return GPC_FAIL(err, GPC_EINPUT, "%s: row %" PRIu64 ": %s", set->paths[file], row - set->first_rows[file], cause);
}

static gpc_status verify(const gpc_rows *rows, gpc_error *err) {
    for (size_t i = 0; i < rows->file_count; i++) GPC_TRY(gpc_file_id_verify(&rows->files[i], err));
    return GPC_OK;
}

static size_t held_bytes(const gpc_rows *rows) { return ((const many_files *)rows)->held_bytes; }

static uint64_t scratch_bytes(const gpc_rows *rows) { return ((const many_files *)rows)->scratch_bytes; }

static void end_reading(gpc_rows *rows) {
    many_files *m = (many_files *)rows;
    for (entry *next; m->open; m->open = next) {
        next = m->open->next;
        close_entry(m->open);
    }
    close_entry(m->lead);
    m->lead = NULL;
}

static void close_rows(gpc_rows *rows) {
    many_files *m = (many_files *)rows;
    end_reading(rows);
    pthread_mutex_destroy(&m->lock);
    gpc_names_free(&m->order);
    free(m->ids);
    free(m);
}

static void swap_labels(gpc_metadata *a, gpc_metadata *b) {
    for (size_t i = 0; i < GPC_LABEL_ROLES; i++) {
        gpc_labels labels = a->labels[i];
        a->labels[i] = b->labels[i];
        b->labels[i] = labels;
    }
}

/* Later files put their columns in the order that the first one's have taken. */
static gpc_status set_order(many_files *m, const gpc_names *names, gpc_error *err) {
    bool differs = false;
    if (m->options.order && !m->options.columns) GPC_TRY(gpc_names_match(names, m->options.order, NULL, &differs, err));
    if (differs) names = m->options.order;
    m->order = (gpc_names){calloc(names->count + (size_t)1, sizeof *names->hashes), names->count};
    if (!m->order.hashes) return GPC_NO_MEMORY(err);
    if (names->count) memcpy(m->order.hashes, names->hashes, names->count * sizeof *names->hashes);
    m->options.order = &m->order;
    m->options.is_later_file = true;
    return GPC_OK;
}

static gpc_status check_agreement(many_files *m, const gpc_open_file *file, gpc_error *err) {
    const gpc_rows *rows = file->rows, *lead = m->lead->file.rows;
    const gpc_names *names = &file->metadata.names;
    if (rows->columns != lead->columns)
        return GPC_FAIL(err, GPC_EINPUT, "%s: it has %u columns, but %s has %u; all files of one input must agree",
                        rows->name, rows->columns, lead->name, lead->columns);
    bool reordered = false, found_by_name = !m->options.columns && gpc_metric_takes_lat_lon(m->options.metric.id);
    if (!m->options.columns) GPC_TRY(gpc_names_match(names, &m->order, NULL, &reordered, err));
    if (names->count && names->count == m->order.count && !reordered && !found_by_name &&
        memcmp(names->hashes, m->order.hashes, names->count * sizeof *names->hashes) != 0)
        return GPC_FAIL(err, GPC_EINPUT,
                        "%s: its columns have other names than those of %s; choose them by name with --columns",
                        rows->name, lead->name);
    if (rows->dtype != m->rows.dtype) {
        bool fit_f32 = (rows->dtype == GPC_F32 || gpc_dtype_size(rows->dtype) <= 2) &&
                       (m->rows.dtype == GPC_F32 || gpc_dtype_size(m->rows.dtype) <= 2);
        m->rows.dtype = fit_f32 ? GPC_F32 : GPC_F64;
    }
    if (rows->dtype != lead->dtype)
        gpc_note(m->options.callbacks, "%s: it holds %s, but %s holds %s; all are read as a type that holds both",
                 rows->name, gpc_dtype_names[rows->dtype], lead->name, gpc_dtype_names[lead->dtype]);
    return gpc_metadata_compare(&m->lead->file.metadata, &file->metadata, m->options.callbacks, err);
}

/* Adds a file's figures to those of the input. */
static void add_up(many_files *m, const gpc_open_file *file, gpc_metadata *sums) {
    m->rows.count += file->rows->count;
    m->rows.sequential |= file->rows->sequential;
    m->held_bytes = gpc_max(m->held_bytes, gpc_rows_held_bytes(file->rows));
    m->scratch_bytes = gpc_max(m->scratch_bytes, gpc_rows_scratch_bytes(file->rows));
    if (file->rows->count) sums->stored_dtypes |= file->metadata.stored_dtypes | 1U << file->rows->dtype;
    sums->file_bytes += file->metadata.file_bytes;
    sums->preview.lines.kinds[GPC_EMPTY_ROW_LINE].count += file->metadata.preview.lines.kinds[GPC_EMPTY_ROW_LINE].count;
    gpc_metadata_hash(sums, &file->metadata.reading_hash, sizeof file->metadata.reading_hash);
}

static gpc_status survey_file(many_files *m, entry *e, gpc_metadata *sums, gpc_error *err) {
    gpc_open_file_init(&e->file, m->set->paths[e->number], &m->options);
    swap_labels(sums, &e->file.metadata);
    gpc_status status = gpc_open_file_open(&e->file, NULL, m->rows.bytes_read, err);
    swap_labels(sums, &e->file.metadata);
    GPC_TRY(status);
    const gpc_rows *rows = e->file.rows;
    if (!rows->file_count)
        return GPC_FAIL(err, GPC_EINPUT, "%s: a pipe cannot be one of many files; save it first", rows->name);
    m->ids[e->number] = *rows->files;
    add_up(m, &e->file, sums);
    if (m->lead) return rows->count ? check_agreement(m, &e->file, err) : GPC_OK;
    if (!rows->count && e->number + 1 < m->set->count) return GPC_OK;
    m->lead = e;
    m->rows.columns = rows->columns;
    m->rows.dtype = rows->dtype;
    return set_order(m, &e->file.metadata.names, err);
}

static gpc_status survey(many_files *m, gpc_repeated_notes *notes, gpc_metadata *sums, gpc_error *err) {
    for (size_t i = 0; i < m->set->count; i++) {
        GPC_TRY(gpc_report_progress(m->options.callbacks, "opening", (double)i, (double)m->set->count, "files", err));
        entry *e = calloc(1, sizeof *e);
        if (!e) return GPC_NO_MEMORY(err);
        e->number = i;
        notes->file = m->set->paths[i];
        gpc_status status = survey_file(m, e, sums, err);
        if (e != m->lead) close_entry(e);
        GPC_TRY(status);
        m->set->first_rows[i + 1] = m->rows.count;
    }
    return GPC_OK;
}

/* The input's metadata has the sums so far, and takes the rest from the first file with rows. */
static void take_metadata(gpc_metadata *input, gpc_metadata *lead) {
    gpc_metadata sums = *input;
    swap_labels(input, lead);
    *input = *lead;
    memcpy(lead->labels, (gpc_labels[GPC_LABEL_ROLES]){gpc_labels_new(NULL, 0), gpc_labels_new(NULL, 0)},
           sizeof lead->labels);
    lead->names = (gpc_names){0};
    input->file = NULL;
    input->stored_dtypes = sums.stored_dtypes;
    input->file_bytes = sums.file_bytes;
    input->reading_hash = sums.reading_hash;
    input->preview.lines.kinds[GPC_EMPTY_ROW_LINE].count = sums.preview.lines.kinds[GPC_EMPTY_ROW_LINE].count;
}

gpc_status gpc_many_files_rows(const char *name, gpc_file_set *set, gpc_open_request request, gpc_rows **rows,
                               gpc_error *err) {
    static const gpc_rows_ops ops = {.read = read_rows,
                                     .fail_at = fail_at,
                                     .verify = verify,
                                     .held_bytes = held_bytes,
                                     .scratch_bytes = scratch_bytes,
                                     .end_reading = end_reading,
                                     .close = close_rows};
    many_files *m = malloc(sizeof *m);
    if (!m) return GPC_NO_MEMORY(err);
    *m = (many_files){.rows = {.ops = &ops, .name = name, .file_count = set->count, .bytes_read = request.bytes_read},
                      .set = set,
                      .options = *request.options,
                      .ids = calloc(set->count, sizeof *m->ids),
                      .lock = PTHREAD_MUTEX_INITIALIZER};
    m->rows.files = m->ids;
    *rows = &m->rows;
    set->first_rows = calloc(set->count + 1, sizeof *set->first_rows);
    if (!m->ids || !set->first_rows) return GPC_NO_MEMORY(err);
    gpc_repeated_notes notes;
    m->options.callbacks = gpc_repeated_notes_begin(&notes, request.options->callbacks);
    gpc_status status = survey(m, &notes, request.metadata, err);
    gpc_repeated_notes_end(&notes, name);
    m->options.callbacks = &gpc_no_callbacks;
    GPC_TRY(status);
    m->lead->file.options.callbacks = &gpc_no_callbacks;
    take_metadata(request.metadata, &m->lead->file.metadata);
    /* Beside the one that is being read, the first is open, and perhaps the one before. */
    m->held_bytes *= 2;
    if (m->rows.sequential) m->held_bytes += gpc_min(m->options.memory / 8, 64 * GPC_MIB);
    return GPC_OK;
}
