#include "search/components.h"

#include <stdlib.h>

enum { WRITTEN_ROWS = 1 << 15, SPAN_ROWS = 2048 };

static gpc_status put_forest(void *search, gpc_error *err) {
    gpc_search *s = search;
    return gpc_forest_save(s->forest, &s->checkpointer.file, err);
}

gpc_status gpc_components_begin(gpc_search *s, gpc_forest *forest, gpc_error *err) {
    s->forest = forest;
    GPC_TRY(gpc_forest_init(forest, s->request.obs.rows, err));
    s->checkpointer.body = (gpc_checkpoint_body){put_forest, s};
    s->io->writer.items_done = 0; /* The checkpoint counts rows that were searched, but none was written. */
    return s->checkpointer.resumed ? gpc_forest_restore(forest, &s->checkpointer.file, err) : GPC_OK;
}

/* Some rows of the input, with the skipped ones. */
typedef struct naming {
    const gpc_search *search;
    uint64_t first;
    uint64_t *components;
} naming;

/* A row that took no part is alone in its component. */
static gpc_status name_components(void *context, size_t begin, size_t end, gpc_error *err) {
    const naming *n = context;
    const gpc_input *input = n->search->obs;
    for (size_t i = begin; i < end; i++) {
        uint64_t index, lowest = n->first + i;
        GPC_TRY(gpc_skipped_rows_index_of(&input->skipped, lowest, &index, err));
        if (index != GPC_SKIPPED)
            GPC_TRY(gpc_skipped_rows_row_at(&input->skipped, n->search->forest->parents[index], &lowest, err));
        n->components[i] = input->first_row + lowest;
    }
    return GPC_OK;
}

static gpc_status write_all(gpc_search *s, naming n, gpc_error *err) {
    uint64_t rows = gpc_input_all_rows(s->obs);
    for (; n.first < rows; n.first += WRITTEN_ROWS) {
        size_t count = gpc_min(WRITTEN_ROWS, rows - n.first);
        GPC_TRY(gpc_report_progress(s->env->callbacks, "writing", (double)n.first, (double)rows, "rows", err));
        GPC_TRY(gpc_parallel_try(s->env->threads, count, SPAN_ROWS, name_components, &n, err));
        GPC_TRY(gpc_writer_put(&s->io->writer, s->env->threads, n.components, count, err));
    }
    return GPC_OK;
}

gpc_status gpc_components_write(gpc_search *s, gpc_error *err) {
    GPC_TRY(gpc_ranks_agree_on_status(s->ranks, GPC_OK, err));
    if (!gpc_ranks_alone(s->ranks)) gpc_forest_gather(s->forest, s->ranks->comm);
    if (gpc_ranks_is_secondary(s->ranks)) return GPC_OK;
    s->stats->components = gpc_forest_flatten(s->forest) + s->obs->skipped.count;
    naming n = {s, .components = malloc(WRITTEN_ROWS * sizeof *n.components)};
    gpc_status status = n.components ? write_all(s, n, err) : GPC_NO_MEMORY(err);
    free(n.components);
    return status;
}

void gpc_components_end(gpc_search *s) {
    if (s->forest) gpc_forest_free(s->forest);
    s->forest = NULL;
    s->checkpointer.body = (gpc_checkpoint_body){0};
}
