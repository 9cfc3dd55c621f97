/* Groups and tags, which decide with which REF rows an OBS row may be paired. */
#pragma once

#include "base/portable.h"

typedef enum gpc_side { GPC_OBS, GPC_REF } gpc_side;

/* In the order of --match's words, after the first. */
typedef enum gpc_match { GPC_ANY_GROUP, GPC_SAME_GROUP, GPC_DIFFERENT_GROUP } gpc_match;

#define GPC_NO_GROUP UINT32_MAX

enum { GPC_TAG_BLOCK_ROWS = 256 };

/* How many tags a side has, for sizing its tiles. */
typedef struct gpc_tag_counts {
    uint64_t total;
    uint64_t most_in_row;
    uint64_t most_in_block; /* Of GPC_TAG_BLOCK_ROWS rows, counted from the first. */
} gpc_tag_counts;

/* Zeros mean no filter. */
typedef struct gpc_filter {
    gpc_match match;
    bool has_ungrouped; /* Rows with GPC_NO_GROUP take no part. Otherwise that is a group like any other. */
    bool has_tags;      /* A REF row must have all of the OBS row's. */
    gpc_tag_counts tags[2];
} gpc_filter;

/* What a filter reads of a tile's rows. An array that it does not need is NULL. */
typedef struct gpc_attributes {
    uint32_t *groups;
    uint64_t *tag_starts; /* Of each row, and then the end of the last; `tags` begins with number `first_tag`. */
    uint32_t *tags;
    uint64_t first_tag;
    uint32_t tag_count;
} gpc_attributes;

/* The lowest and the highest group of some rows. */
typedef struct __attribute__((aligned(8))) gpc_group_range {
    uint32_t low, high;
} gpc_group_range;

/* Whether there is a filter. */
GPC_INLINE bool gpc_filter_is_set(const gpc_filter *filter) { return filter->match || filter->has_tags; }

/* No `rows` consecutive rows of a side have more tags than this. */
GPC_INLINE uint64_t gpc_most_tags(gpc_tag_counts counts, uint64_t rows) {
    uint64_t blocks = gpc_ceil_div(rows, GPC_TAG_BLOCK_ROWS) + 1;
    return gpc_min(gpc_min(rows * counts.most_in_row, blocks * counts.most_in_block), counts.total);
}

/* The range of no rows. */
GPC_INLINE gpc_group_range gpc_empty_group_range(void) {
    gpc_group_range none = {UINT32_MAX, 0};
    return none;
}

/* The range that holds two others. */
GPC_INLINE gpc_group_range gpc_join_group_ranges(gpc_group_range a, gpc_group_range b) {
    gpc_group_range both = {a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
    return both;
}

/* Whether an OBS row of the group `own` may match a REF row whose group lies in a range. */
GPC_INLINE bool gpc_may_match(const gpc_filter *filter, uint32_t own, gpc_group_range range) {
    if (filter->has_ungrouped && (own == GPC_NO_GROUP || range.low == GPC_NO_GROUP)) return false;
    return filter->match == GPC_SAME_GROUP ? range.low <= own && own <= range.high
                                           : range.low != own || range.high != own;
}

/* Whether two rows' groups match. */
GPC_INLINE bool gpc_groups_match(const gpc_filter *filter, uint32_t own, uint32_t other) {
    gpc_group_range range = {other, other};
    return gpc_may_match(filter, own, range);
}

/* Where a row's tags begin, and so where those of the row before end. */
GPC_INLINE const uint32_t *gpc_tags_from(const gpc_attributes *attributes, uint32_t row) {
    return attributes->tags + (attributes->tag_starts[row] - attributes->first_tag);
}

/* Whether a REF row has all tags of an OBS row. */
GPC_INLINE bool gpc_tags_match(const gpc_attributes *obs, uint32_t obs_row, const gpc_attributes *ref,
                               uint32_t ref_row) {
    const uint32_t *first = gpc_tags_from(ref, ref_row), *end = gpc_tags_from(ref, ref_row + 1);
    GPC_KEEP_LOOP
    for (const uint32_t *asked = gpc_tags_from(obs, obs_row); asked < gpc_tags_from(obs, obs_row + 1); asked++) {
        const uint32_t *held = first;
        GPC_KEEP_LOOP
        while (held < end && *held != *asked) held++;
        if (held == end) return false;
    }
    return true;
}

/* Whether a pair passes the filter. */
GPC_INLINE bool gpc_filter_passes(const gpc_filter *filter, const gpc_attributes *obs, uint32_t obs_row,
                                  const gpc_attributes *ref, uint32_t ref_row) {
    return (!filter->match || gpc_groups_match(filter, obs->groups[obs_row], ref->groups[ref_row])) &&
           (!filter->has_tags || gpc_tags_match(obs, obs_row, ref, ref_row));
}
