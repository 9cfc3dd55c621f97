#include "base/spelling.h"

#include <ctype.h>
#include <strings.h>

enum { LONGEST = 40 };

static bool alike(char typed, char wanted) { return (typed == '_' ? '-' : tolower((unsigned char)typed)) == wanted; }

/* Insertions, deletions, changes and swaps of neighbours. */
static size_t edits_between(const char *typed, size_t rows, const char *word, size_t columns) {
    size_t cost[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            cost[i][j] = i + j;
            if (!i || !j) continue;
            cost[i][j] = gpc_min(gpc_min(cost[i - 1][j], cost[i][j - 1]) + 1,
                                 cost[i - 1][j - 1] + !alike(typed[i - 1], word[j - 1]));
            if (i > 1 && j > 1 && alike(typed[i - 1], word[j - 2]) && alike(typed[i - 2], word[j - 1]))
                cost[i][j] = gpc_min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

void gpc_guess_consider(gpc_guess *guess, const char *word) {
    size_t typed = strlen(guess->typed), wanted = strlen(word);
    if (typed > LONGEST || wanted > LONGEST) return;
    size_t edits = edits_between(guess->typed, typed, word, wanted);
    bool abbreviated = typed >= 3 && strncasecmp(guess->typed, word, typed) == 0;
    if (abbreviated) edits = gpc_min(edits, 2);
    if ((!abbreviated && edits > (typed + 1) / 3) || (guess->best && edits >= guess->edits)) return;
    guess->best = word;
    guess->edits = edits;
}
