#include "config/spelling.h"

#include "base/bits.h"

/* Longer than every known name. What is typed beyond it counts as wrong. */
#define LONGEST 80

static char folded(char c)
{
    if (c == '_' || c == '-')
        return '.';
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static bool alike(char a, char b)
{
    return folded(a) == folded(b);
}

int spelling_distance(struct chars typed, const char *known)
{
    int rows = (int)min_size(typed.length, LONGEST);
    int columns = (int)min_size(strlen(known), LONGEST);
    /* The edit distance needs only the current row of its table and the two before it, so three
     * rows are reused in turn. */
    int cost[3][LONGEST + 1] = {{0}};

    for (int j = 0; j <= columns; j++)
        cost[0][j] = j;
    for (int i = 1; i <= rows; i++) {
        int *row = cost[i % 3];
        const int *above = cost[(i + 2) % 3];
        const int *two_above = cost[(i + 1) % 3];
        row[0] = i;
        for (int j = 1; j <= columns; j++) {
            row[j] = min_i32(min_i32(above[j], row[j - 1]) + 1,
                             above[j - 1] + !alike(typed.at[i - 1], known[j - 1]));
            if (i > 1 && j > 1 && alike(typed.at[i - 1], known[j - 2]) &&
                alike(typed.at[i - 2], known[j - 1]))
                row[j] = min_i32(row[j], two_above[j - 2] + 1);
        }
    }
    return cost[rows % 3][columns] + (typed.length > LONGEST ? LONGEST : 0);
}
