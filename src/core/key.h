/* The key: the one float64 number by which a pair of rows is ranked, on every device and by every method. The least
 * comes first. Changing its arithmetic changes users' results, and it must be compiled with contraction off. */
#pragma once

#include "core/keys/bit_counts.h"
#include "core/keys/dot.h"
#include "core/keys/largest_gap.h"
#include "core/keys/sum_gaps.h"
#include "core/keys/sum_squares.h"

enum { GPC_MAX_COLUMNS = 1 << 20 };

/* What a key is mathematically, which decides the methods that can bound it. The scan serves every form. */
typedef enum gpc_key_form {
    GPC_EUCLIDEAN,     /* The squared Euclidean distance: the tree and the screen serve it. */
    GPC_INNER_PRODUCT, /* No distance: the screen serves it, and no limit applies. */
    GPC_OTHER_NORM,    /* Another norm of the differences: the tree serves it. */
    GPC_BIT_COUNTS     /* Of packed bits: the screen serves it. */
} gpc_key_form;

/* The table of key kinds. A kind is a header in core/keys/ that defines PREFIX_step, PREFIX_combine and PREFIX_finish,
 * a row here, a float32 bound in cuda/scan/prefilter.cuh, and for a norm its part in cuda/tree/norm.cuh. `A` only
 * passes an argument on to X. */
/* clang-format off */
#define GPC_KEY_KINDS(X, A)                              \
    /*   id           prefix           form           */ \
    X(A, SUM_SQUARES, gpc_sum_squares, EUCLIDEAN)        \
    X(A, DOT,         gpc_dot,         INNER_PRODUCT)    \
    X(A, SUM_GAPS,    gpc_sum_gaps,    OTHER_NORM)       \
    X(A, LARGEST_GAP, gpc_largest_gap, OTHER_NORM)
/* clang-format on */

#define GPC_KEY_ID(A, id, ...) GPC_KEY_##id,
/* The two kinds for bits are not gathered column by column, so none of the functions below takes them. */
typedef enum gpc_key_kind { GPC_KEY_KINDS(GPC_KEY_ID, ) GPC_KEY_DIFFERING_BITS, GPC_KEY_DIFFERING_SHARE } gpc_key_kind;

/* GPC_FORM_OF_DOT and so on: each kind's form, as a constant. */
#define GPC_KEY_FORM(A, id, prefix, form) GPC_FORM_OF_##id = GPC_##form,
enum {
    GPC_KEY_KINDS(GPC_KEY_FORM, ) GPC_FORM_OF_DIFFERING_BITS = GPC_BIT_COUNTS,
    GPC_FORM_OF_DIFFERING_SHARE = GPC_BIT_COUNTS
};

/* Runs `ACTION(kind)` with the key kind as a constant, so that a loop or a kernel is specialised for it. */
#define GPC_WITH_KEY_KIND(kind, ACTION)                                                                                \
    {                                                                                                                  \
        const gpc_key_kind gpc_chosen_kind = (kind);                                                                   \
        GPC_KEY_KINDS(GPC_IF_KEY_KIND, ACTION) __builtin_unreachable();                                                \
    }
#define GPC_IF_KEY_KIND(ACTION, id, ...)                                                                               \
    if (gpc_chosen_kind == GPC_KEY_##id) {                                                                             \
        ACTION(GPC_KEY_##id);                                                                                          \
    } else

/* Takes one column of two points into a partial result. */
GPC_INLINE double gpc_key_step(gpc_key_kind kind, double partial, double a, double b) {
#define GPC_KEY_STEP(A, id, prefix, ...)                                                                               \
    case GPC_KEY_##id: return prefix##_step(partial, a, b);
    switch ((int)kind) { GPC_KEY_KINDS(GPC_KEY_STEP, ) }
    __builtin_unreachable();
}

/* Joins two partial results. Their order does not matter. */
GPC_INLINE double gpc_key_combine(gpc_key_kind kind, double a, double b) {
#define GPC_KEY_COMBINE(A, id, prefix, ...)                                                                            \
    case GPC_KEY_##id: return prefix##_combine(a, b);
    switch ((int)kind) { GPC_KEY_KINDS(GPC_KEY_COMBINE, ) }
    __builtin_unreachable();
}

/* Joins the eight partial results in a fixed order, that of a butterfly over eight lanes. */
GPC_INLINE double gpc_key_total(gpc_key_kind kind, const double sums[GPC_KEY_SUMS]) {
    double even =
        gpc_key_combine(kind, gpc_key_combine(kind, sums[0], sums[4]), gpc_key_combine(kind, sums[2], sums[6]));
    double odd =
        gpc_key_combine(kind, gpc_key_combine(kind, sums[1], sums[5]), gpc_key_combine(kind, sums[3], sums[7]));
    return gpc_key_combine(kind, even, odd);
}

/* The key, from the total. `ceiling` is the metric's largest key. */
GPC_INLINE double gpc_key_finish(gpc_key_kind kind, double total, double ceiling) {
#define GPC_KEY_FINISH(A, id, prefix, ...)                                                                             \
    case GPC_KEY_##id: return prefix##_finish(total, ceiling);
    switch ((int)kind) { GPC_KEY_KINDS(GPC_KEY_FINISH, ) }
    __builtin_unreachable();
}

/* The total of at most 8 columns of a norm, from their gaps. It leaves out the partial results that are 0, which change
 * nothing. Given the gaps to a box, it is a lower bound for every point in the box. */
GPC_INLINE double gpc_total_of_gaps(gpc_key_kind kind, const double *gaps, int columns) {
    double sums[GPC_KEY_SUMS];
    GPC_UNROLL
    for (int c = 0; c < columns; c++) sums[c] = kind == GPC_KEY_SUM_SQUARES ? gaps[c] * gaps[c] : fabs(gaps[c]);
    GPC_UNROLL
    for (int half = GPC_KEY_SUMS / 2; half > 0; half /= 2) {
        GPC_UNROLL
        for (int c = 0; c < half; c++)
            if (c + half < columns) sums[c] = gpc_key_combine(kind, sums[c], sums[c + half]);
    }
    return sums[0];
}
