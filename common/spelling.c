#include "common/spelling.h"

#include <ctype.h>
#include <string.h>

#define LONGEST_COMPARED 64

/* Edits from @a to @b, where swapping two neighbours counts as one. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t rows = strnlen(a, LONGEST_COMPARED), columns = strnlen(b, LONGEST_COMPARED);
	uint8_t edits[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];

	for (size_t i = 0; i <= LONGEST_COMPARED; i++)
		edits[i][0] = edits[0][i] = (uint8_t)i;
	for (size_t i = 1; i <= rows; i++) {
		for (size_t j = 1; j <= columns; j++) {
			bool differ = tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1]);
			int best = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;

			best = MIN(best, edits[i - 1][j - 1] + differ);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, edits[i - 2][j - 2] + 1);
			edits[i][j] = (uint8_t)best;
		}
	}
	return edits[rows][columns];
}

void spelling_offer(struct spelling *spelling, const char *valid)
{
	size_t distance = edit_distance(spelling->word, valid);

	/* "cpus" is nearer to "tx_cpus" than to "copy", whatever the count of edits says. */
	if (strlen(spelling->word) >= 3 && strcasestr(valid, spelling->word))
		distance = 1;
	if (!spelling->nearest || distance < spelling->distance) {
		spelling->nearest = valid;
		spelling->distance = distance;
	}
}

int spelling_refuse(const struct spelling *spelling, const char *complaint, struct error *error)
{
	if (!spelling->nearest)
		return error_set(error, EINVAL, "%s", complaint);
	return error_set(error, EINVAL, "%s; the nearest is '%s'", complaint, spelling->nearest);
}
