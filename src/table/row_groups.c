#include "table/row_groups.h"

#include "table/condition.h"

#include <stdlib.h>

enum { MIN_BATCH_ROWS = 1 << 10, MAX_BATCH_ROWS = 1 << 17, BYTES_FOR_VALUE = 512 };

typedef struct bound_condition {
    gpc_condition condition;
    gpc_column_reader reader;
} bound_condition;

/* The rows that have some kind of group, and the first of them. */
typedef struct tally {
    uint64_t count, first_row;
    gpc_short_text first;
} tally;

typedef struct finding {
    gpc_group_ids *ids;
    gpc_row_groups *found;
    gpc_column_reader groups; /* Without an input if there are none. */
    bound_condition *conditions;
    size_t condition_count;
    uint32_t *batch;
    tally numbers, words, with_hard_space; /* Of the groups that are given as text. */
} finding;

static gpc_status open_columns(finding *f, gpc_input *input, const gpc_grouping *grouping, gpc_error *err) {
    for (size_t list = 0; list < GPC_COUNT(grouping->conditions); list++) {
        for (size_t i = 0; i < grouping->condition_counts[list]; i++) {
            bound_condition *c = &f->conditions[f->condition_count++];
            GPC_TRY(gpc_condition_parse(&c->condition, "--where", grouping->conditions[list][i], err));
            GPC_TRY(gpc_column_reader_open(&c->reader, input, c->condition.column, err));
            GPC_TRY(gpc_condition_bind(&c->condition, &c->reader, err));
        }
    }
    if (grouping->file) return gpc_column_reader_open(&f->groups, grouping->file, NULL, err);
    return grouping->column ? gpc_column_reader_open(&f->groups, input, grouping->column, err) : GPC_OK;
}

static void count_text(tally *t, uint64_t row, gpc_span text) {
    if (t->count++ == 0) *t = (tally){1, row, gpc_excerpt(text.begin, text.end)};
}

static void tally_group(finding *f, size_t index, uint64_t row) {
    static const char no_break_space[] = "\u00A0";
    gpc_span text = gpc_column_reader_at(&f->groups, index).text;
    if (!text.begin) return;
    count_text(gpc_group_is_numbered(f->batch[index]) ? &f->numbers : &f->words, row, text);
    if (memmem(text.begin, gpc_span_size(text), no_break_space, strlen(no_break_space)))
        count_text(&f->with_hard_space, row, text);
}

/* Texts are compared by their bytes, so a slip makes a group of its own. These two kinds are easy to overlook. */
static void warn_of_slips(const finding *f) {
    const gpc_input *input = f->groups.input;
    if (f->words.count && f->words.count < f->numbers.count)
        gpc_note(input->options.callbacks,
                 "warning: %s: row %" PRIu64 ": '%s' counts as a group of its own, although most groups are numbers",
                 input->name, f->words.first_row, f->words.first.text);
    if (f->with_hard_space.count)
        gpc_note(input->options.callbacks,
                 "warning: %s: row %" PRIu64 ": the group '%s' has a no-break space, which a plain one does not match",
                 input->name, f->with_hard_space.first_row, f->with_hard_space.first.text);
}

static gpc_status find_group(finding *f, size_t index, uint64_t row, gpc_error *err) {
    bool holds = true;
    for (const bound_condition *c = f->conditions; holds && c < f->conditions + f->condition_count; c++)
        GPC_TRY(gpc_condition_test(&c->condition, &c->reader, index, row, &holds, err));
    f->batch[index] = holds ? 0 : GPC_NO_GROUP;
    if (holds && f->groups.input) GPC_TRY(gpc_group_id_of(f->ids, &f->groups, index, row, &f->batch[index], err));
    if (f->groups.input && f->batch[index] != GPC_NO_GROUP) tally_group(f, index, row);
    f->found->failed += !holds;
    f->found->lacking += holds && f->batch[index] == GPC_NO_GROUP;
    return GPC_OK;
}

static gpc_status find_batch(finding *f, uint64_t first, size_t count, gpc_error *err) {
    for (size_t i = 0; i < f->condition_count; i++)
        GPC_TRY(gpc_column_reader_fetch(&f->conditions[i].reader, first, count, err));
    if (f->groups.input) GPC_TRY(gpc_column_reader_fetch(&f->groups, first, count, err));
    for (size_t i = 0; i < count; i++) GPC_TRY(find_group(f, i, first + i, err));
    return gpc_spill_buffer_append(&f->found->ids, f->batch, count * sizeof *f->batch, err);
}

gpc_status gpc_find_row_groups(gpc_input *input, const gpc_grouping *grouping, gpc_group_ids *ids,
                               gpc_row_groups *found, gpc_error *err) {
    size_t columns = grouping->condition_counts[0] + grouping->condition_counts[1] + 1;
    size_t batch_rows = gpc_clamp(input->options.memory / columns / BYTES_FOR_VALUE, MIN_BATCH_ROWS, MAX_BATCH_ROWS);
    finding f = {ids, found, .conditions = calloc(columns, sizeof *f.conditions),
                 .batch = malloc(batch_rows * sizeof *f.batch)};
    *found = (gpc_row_groups){gpc_input_attribute_buffer(input)};
    gpc_status status = f.conditions && f.batch ? GPC_OK : GPC_NO_MEMORY(err);
    if (status == GPC_OK && input->rows) status = open_columns(&f, input, grouping, err);
    for (uint64_t done = 0; status == GPC_OK && done < input->rows; done += batch_rows) {
        status =
            gpc_report_progress(input->options.callbacks, "filtering", (double)done, (double)input->rows, "rows", err);
        if (status == GPC_OK)
            status = find_batch(&f, input->first_row + done, gpc_min(batch_rows, input->rows - done), err);
    }
    if (status == GPC_OK) warn_of_slips(&f);
    for (size_t i = 0; i < f.condition_count; i++) gpc_column_reader_close(&f.conditions[i].reader);
    gpc_column_reader_close(&f.groups);
    free(f.conditions);
    free(f.batch);
    return status;
}
