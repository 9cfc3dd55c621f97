#include "commands/search_filter.h"

#include "commands/index.h"
#include "commands/operands.h"
#include "formats/spmat.h"
#include "plan/memory_shares.h"
#include "table/row_groups.h"
#include "table/slice.h"
#include "table/tags.h"
#include "table/unskipped.h"

/* ---- What the options ask for ---- */

static const char *const prefixes[] = {"obs", "ref"};

static gpc_side other_side(gpc_side side) { return side == GPC_OBS ? GPC_REF : GPC_OBS; }

/* Where a side's groups come from: one of these, or none. */
typedef struct group_source {
    const char *column;
    gpc_operand file; /* Or an array. */
    bool has_file;
} group_source;

static group_source named_groups(const gpc_filter_settings *own) {
    return own->group_file ? (group_source){.file = {own->group_file}, .has_file = true} : (group_source){own->group};
}

static group_source own_groups(const gpc_job *job, gpc_side side) {
    if (job->groups[side].view.shape[1]) return (group_source){.file = job->groups[side], .has_file = true};
    return named_groups(&job->settings.filters[side]);
}

static bool is_set(group_source source) { return source.column || source.has_file; }

/* With --self, what is given for one side serves both. */
static group_source groups_of(const gpc_job *job, gpc_side side) {
    const gpc_settings *settings = &job->settings;
    group_source source = own_groups(job, side);
    if (!is_set(source)) source = named_groups(&settings->both_filters);
    if (!is_set(source) && settings->self) source = own_groups(job, other_side(side));
    return source;
}

static char *tags_of(const gpc_settings *settings, gpc_side side) {
    char *own = settings->filters[side].tags;
    return own || !settings->self ? own : settings->filters[other_side(side)].tags;
}

static bool has_conditions(const gpc_settings *settings) {
    return settings->both_filters.where.count || settings->filters[GPC_OBS].where.count ||
           settings->filters[GPC_REF].where.count;
}

const char *gpc_group_column(const gpc_job *job, gpc_side side) { return groups_of(job, side).column; }

bool gpc_job_filters(const gpc_job *job) {
    return has_conditions(&job->settings) || is_set(groups_of(job, GPC_REF)) || tags_of(&job->settings, GPC_REF);
}

gpc_status gpc_check_filter(const gpc_job *job, gpc_error *err) {
    const gpc_settings *settings = &job->settings;
    for (gpc_side side = GPC_OBS; side <= GPC_REF; side++) {
        const char *lacking = prefixes[other_side(side)];
        if (is_set(groups_of(job, side)) && !is_set(groups_of(job, other_side(side))))
            return GPC_FAIL(err, GPC_EINPUT, "only one input has groups; also give --%s-group or --%s-group-file",
                            lacking, lacking);
        if (tags_of(settings, side) && !tags_of(settings, other_side(side)))
            return GPC_FAIL(err, GPC_EINPUT, "only one input has tags; also give --%s-tags", lacking);
    }
    if (job->index && is_set(groups_of(job, GPC_OBS)) && !job->index->filter.match)
        return GPC_FAIL(err, GPC_EINPUT, "the index has no groups; give them when it is made");
    if (settings->match != GPC_UNSET && !is_set(groups_of(job, GPC_OBS)))
        return GPC_FAIL(err, GPC_EINPUT, "--match needs groups; give --group or --group-file");
    return GPC_OK;
}

/* ---- Files of groups ---- */

typedef struct opening {
    gpc_run *run;
    gpc_search *search;
    gpc_side first_side, last_side;
    gpc_group_ids *ids;
    gpc_grouping groupings[2];
} opening;

static gpc_input *input_of(const opening *o, gpc_side side) {
    return side == GPC_OBS ? o->search->obs : o->search->ref;
}

static gpc_status try_group_file(const opening *o, gpc_side side, gpc_input_settings settings, gpc_error *err) {
    gpc_operand file = groups_of(o->run->job, side).file;
    gpc_read_options options = {
        .words_are_nan = true, .accept_unknown = true, .keeps_integers = !file.text || !gpc_names_file_set(file.text)};
    settings.dtype = GPC_UNSET;
    gpc_input_close(&o->run->io.inputs[GPC_GROUPS_INPUT + side]);
    return gpc_run_open_operand(o->run, &file, GPC_GROUPS_INPUT + side, settings, options, err);
}

/* A text of words does not show whether its first line is a header, but the number of rows does. The spaces in a CSV of
 * one column are within its values. */
static gpc_status open_group_file(opening *o, gpc_side side, gpc_error *err) {
    gpc_input *const *file = &o->run->io.inputs[GPC_GROUPS_INPUT + side], *input = input_of(o, side);
    gpc_input_settings settings = {.header = GPC_UNSET};
    const char *path = groups_of(o->run->job, side).file.text;
    gpc_status status = try_group_file(o, side, settings, err);
    bool is_csv = path && gpc_format_of_path(path) == gpc_format_named("csv");
    if (is_csv && (status == GPC_EINPUT || (status == GPC_OK && (*file)->metadata.preview.separator == ' '))) {
        settings.text.delimiter = ',';
        status = try_group_file(o, side, settings, err);
    }
    GPC_TRY(status);
    if (gpc_metadata_is_text(&(*file)->metadata) && (*file)->rows + 1 == input->rows_before_slicing) {
        settings.header = false;
        GPC_TRY(try_group_file(o, side, settings, err));
    }
    o->groupings[side].file = *file;
    return gpc_input_check_length((*file)->name, (*file)->rows, input, err);
}

/* Arrays of int32 need no pass over them: their values serve as ids, and may even stay on a GPU. */
static bool serves_as_ids(const gpc_grouping *grouping) {
    const gpc_input *file = grouping->file;
    return file && file->dtype == GPC_I32 && file->columns == 1 && !file->source->sequential &&
           !file->metadata.dataset && file->files.count <= 1;
}

static gpc_status use_as_ids(const opening *o, gpc_side side, gpc_error *err) {
    gpc_input *input = input_of(o, side), *file = o->groupings[side].file;
    uint64_t first;
    GPC_TRY(gpc_slice_rows(&file->source, input->options.rows, &first, err));
    GPC_TRY(gpc_leave_out_skipped(&file->source, &input->skipped, err));
    o->search->attributes[side].groups = file->source;
    return GPC_OK;
}

/* ---- Each row's group ---- */

static bool same_text(const char *a, const char *b) { return a && b ? strcmp(a, b) == 0 : a == b; }

static bool sides_agree(const gpc_job *job) {
    const gpc_texts *obs = &job->settings.filters[GPC_OBS].where, *ref = &job->settings.filters[GPC_REF].where;
    group_source a = groups_of(job, GPC_OBS), b = groups_of(job, GPC_REF);
    bool agree = obs->count == ref->count && same_text(a.column, b.column) && same_text(a.file.text, b.file.text) &&
                 a.file.view.values == b.file.view.values && a.file.view.strides[0] == b.file.view.strides[0];
    for (size_t i = 0; agree && i < obs->count; i++) agree = same_text(obs->items[i], ref->items[i]);
    return agree;
}

static void note_left_out(const opening *o, gpc_side side, const gpc_row_groups *found) {
    const gpc_input *input = input_of(o, side);
    if (found->failed == input->rows && found->failed)
        gpc_note(o->run->env.callbacks, "warning: %s: no row meets the conditions", input->name);
    if (found->lacking)
        gpc_note(o->run->env.callbacks, "%s: %" PRIu64 " of %" PRIu64 " rows have no group, and take no part",
                 input->name, found->lacking, input->rows);
}

/* With --self, rows are numbered alike on both sides, so a row is skipped only if it takes part on neither. One that
 * takes part on one side has no group on the other. */
static gpc_status group_and_skip(opening *o, gpc_side side, gpc_row_groups found[2], gpc_error *err) {
    gpc_input *input = input_of(o, side);
    gpc_search *s = o->search;
    bool in_two_ways = o->run->job->settings.self && !sides_agree(o->run->job);
    gpc_selection selection = {0};
    for (size_t i = 0; i <= in_two_ways; i++) {
        GPC_TRY(gpc_find_row_groups(input, &o->groupings[i ? other_side(side) : side], o->ids, &found[i], err));
        if (!i || s->obs == s->ref) note_left_out(o, side, &found[i]);
        selection.groups[i] = &found[i].ids.source;
        s->request.problem.filter.has_ungrouped |= in_two_ways && found[i].failed + found[i].lacking;
    }
    GPC_TRY(gpc_input_skip_rows(input, found[0].failed + found[0].lacking ? selection : (gpc_selection){0}, err));
    GPC_TRY(gpc_input_keep_attribute(input, &found[0].ids, sizeof(uint32_t), true, &s->attributes[side].groups, err));
    if (s->obs != s->ref) return GPC_OK;
    s->attributes[GPC_REF].groups = s->attributes[GPC_OBS].groups;
    return in_two_ways ? gpc_input_keep_attribute(input, &found[1].ids, sizeof(uint32_t), true,
                                                  &s->attributes[GPC_REF].groups, err)
                       : GPC_OK;
}

static gpc_status open_side(opening *o, gpc_side side, gpc_error *err) {
    const gpc_job *job = o->run->job;
    bool has_ids = serves_as_ids(&o->groupings[GPC_OBS]) && serves_as_ids(&o->groupings[GPC_REF]);
    bool is_first_use = side == GPC_OBS || o->search->obs != o->search->ref;
    if (!has_conditions(&job->settings) && (has_ids || !is_set(groups_of(job, side)))) {
        if (is_first_use) GPC_TRY(gpc_input_skip_rows(input_of(o, side), (gpc_selection){0}, err));
        return has_ids ? use_as_ids(o, side, err) : GPC_OK;
    }
    gpc_row_groups found[2] = {{gpc_spill_buffer_new(NULL, 0)}, {gpc_spill_buffer_new(NULL, 0)}};
    gpc_status status = is_first_use ? group_and_skip(o, side, found, err) : GPC_OK;
    for (size_t i = 0; i < GPC_COUNT(found); i++) gpc_spill_buffer_close(&found[i].ids);
    return status;
}

/* ---- The whole filter ---- */

static gpc_status open_tags(const opening *o, gpc_side side, gpc_error *err) {
    gpc_operand path = {tags_of(&o->run->job->settings, side)};
    gpc_filter *filter = &o->search->request.problem.filter;
    if (!path.text) return GPC_OK;
    if (gpc_names_file_set(path.text))
        return GPC_FAIL(err, GPC_EINPUT, "%s: tags must be in one .spmat file", path.text);
    filter->has_tags = true;
    GPC_TRY(gpc_run_open_operand(o->run, &path, GPC_TAGS_INPUT + side,
                                 (gpc_input_settings){GPC_UNSET, GPC_UNSET, &gpc_spmat_tags_format},
                                 (gpc_read_options){0}, err));
    return gpc_read_tags(o->run->io.inputs[GPC_TAGS_INPUT + side], input_of(o, side), &o->search->attributes[side],
                         &filter->tags[side], err);
}

static gpc_status open_all(opening *o, gpc_error *err) {
    const gpc_job *job = o->run->job;
    const gpc_texts *both = &job->settings.both_filters.where;
    for (gpc_side side = o->first_side; side <= o->last_side; side++) {
        const gpc_texts *own = &job->settings.filters[side].where;
        o->groupings[side] = (gpc_grouping){{(const char *const *)both->items, (const char *const *)own->items},
                                            {both->count, own->count},
                                            gpc_group_column(job, side)};
        if (groups_of(job, side).has_file) GPC_TRY(open_group_file(o, side, err));
    }
    for (gpc_side side = o->first_side; side <= o->last_side; side++) {
        GPC_TRY(open_side(o, side, err));
        GPC_TRY(open_tags(o, side, err));
    }
    return GPC_OK;
}

static uint64_t held_by_inputs(const gpc_io *io) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < GPC_MAX_INPUTS; i++) bytes += io->inputs[i] ? gpc_input_held_bytes(io->inputs[i]) : 0;
    return bytes;
}

static gpc_status open_sides(opening o, gpc_error *err) {
    gpc_run *run = o.run;
    gpc_search *search = o.search;
    const gpc_job *job = run->job;
    gpc_filter *filter = &search->request.problem.filter;
    o.ids->memory = run->env.reading_bytes / GPC_GROUP_NAMES_DIVISOR;
    uint64_t held_by_others = run->env.budget.held_bytes - held_by_inputs(&run->io);
    gpc_status status = open_all(&o, err);
    run->env.budget.held_bytes = held_by_others + held_by_inputs(&run->io);
    if (is_set(groups_of(job, GPC_REF)) || filter->has_ungrouped)
        filter->match =
            job->settings.match == GPC_UNSET ? GPC_SAME_GROUP : (gpc_match)(GPC_SAME_GROUP + job->settings.match);
    for (gpc_side side = GPC_OBS; side <= GPC_REF && !filter->match; side++) search->attributes[side].groups = NULL;
    return status;
}

gpc_status gpc_open_filter(gpc_run *run, gpc_search *search, gpc_error *err) {
    gpc_group_ids ids = {0};
    gpc_status status = open_sides((opening){run, search, GPC_OBS, GPC_REF, &ids}, err);
    gpc_group_ids_free(&ids);
    return status;
}

gpc_status gpc_open_filter_of_side(gpc_run *run, gpc_search *search, gpc_side side, gpc_group_ids *ids,
                                   gpc_error *err) {
    return open_sides((opening){run, search, side, side, ids}, err);
}
