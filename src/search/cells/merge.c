#include "search/cells/merge.h"

#include "base/system.h"

enum { READ_BYTES = 256 << 10, ENTRIES_GRAIN = 1 << 15 };

typedef struct merging {
    gpc_cells_search *c;
    gpc_topk_entry *lists, *fresh; /* A bucket's lists, and room for one more. */
    char *records;
    size_t records_at_once;
} merging;

static void to_distances(void *context, size_t begin, size_t end, unsigned thread) {
    const merging *m = context;
    for (size_t i = begin; i < end; i++) m->lists[i] = gpc_entry_finish(&m->c->search->request.problem, m->lists[i]);
}

static gpc_status merge_bucket(merging *m, uint64_t first, gpc_error *err) {
    const gpc_cells_search *c = m->c;
    size_t bucket = (first - c->position.round_begin) / c->position.rows_in_result_bucket;
    size_t k = c->search->request.problem.k, record_bytes = gpc_result_record_bytes(c->search->request.problem.k);
    size_t entries = gpc_min(c->position.rows_in_result_bucket, c->position.round_end - first) * k;
    for (size_t i = 0; i < entries; i++) m->lists[i] = gpc_missing_entry();
    for (uint64_t done = 0, total = gpc_bucket_size(c->stores[GPC_RESULTS], bucket), part; done < total; done += part) {
        part = gpc_min(total - done, m->records_at_once);
        GPC_TRY(gpc_bucket_read(c->stores[GPC_RESULTS], bucket, done, part, m->records, err));
        for (const char *record = m->records; record < m->records + part * record_bytes; record += record_bytes) {
            gpc_topk_entry *list = m->lists + (gpc_record_row(record) - first) * k;
            memcpy(m->fresh, record + sizeof(uint64_t), k * sizeof *list);
            gpc_topk_merge(list, m->fresh, (uint32_t)k);
        }
    }
    gpc_parallel(c->search->env->threads, entries, ENTRIES_GRAIN, to_distances, m);
    gpc_result_sink *sink = &c->search->results.sink;
    gpc_status status = sink->put(sink, c->search->env->threads, m->lists, entries, err);
    if (status != GPC_OK) c->search->output_failed = true;
    GPC_TRY(status);
    return gpc_search_save_if_due(m->c->search, NULL, err);
}

gpc_status gpc_cells_merge(gpc_cells_search *c, gpc_error *err) {
    size_t k = c->search->request.problem.k, entries = (c->position.rows_in_result_bucket + 1) * k;
    merging m = {c, .records_at_once = gpc_ceil_div(READ_BYTES, gpc_result_record_bytes(c->search->request.problem.k))};
    size_t bytes =
        entries * sizeof(gpc_topk_entry) + m.records_at_once * gpc_result_record_bytes(c->search->request.problem.k);
    m.lists = gpc_pages_new(bytes);
    if (!m.lists) return GPC_NO_MEMORY(err);
    m.fresh = m.lists + entries - k;
    m.records = (char *)(m.lists + entries);
    gpc_status status = GPC_OK;
    for (uint64_t first = gpc_results_rows_done(&c->search->results); first < c->position.round_end && status == GPC_OK;
         first += c->position.rows_in_result_bucket) {
        status = gpc_report_progress(c->search->env->callbacks, "merging", (double)(first - c->position.round_begin),
                                     (double)(c->position.round_end - c->position.round_begin), "rows", err);
        if (status == GPC_OK) status = merge_bucket(&m, first, err);
    }
    gpc_pages_free(m.lists, bytes);
    return status;
}
