#include "import/copies.h"

#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#define MOST_MARKS (3 * MAX_TRIALS)

/* Repeats of a steady benchmark spread over this share of its result. */
#define LEAST_SPREAD 0.005

/* Once in a thousand. */
#define RARE_BITS 10

uint64_t copies_new_source(struct import *import)
{
	return SOURCE_JSON + ++import->sources;
}

uint64_t copies_identify(uint64_t origin, const char *format, ...)
{
	char text[512];
	va_list arguments;
	int length;

	if (!origin)
		return 0;
	length = snprintf(text, sizeof(text), "%jx ", (uintmax_t)origin);
	va_start(arguments, format);
	vsnprintf(text + length, sizeof(text) - (size_t)length, format, arguments);
	va_end(arguments);
	return text_hash(text) | 1;
}

static bool is_copy(json_object *known, const struct mark *mark)
{
	char key[24];

	snprintf(key, sizeof(key), "%jx", (uintmax_t)mark->measurement);
	if (json_get(known, key))
		return json_get_u64(known, key) != mark->source;
	if (json_object_object_length(known) < MOST_MARKS)
		json_put_u64(known, key, mark->source);
	return false;
}

bool copies_check(struct import *import, const struct mark *marks, size_t count)
{
	bool copy = false;

	for (size_t i = 0; i < count; i++)
		if (marks[i].measurement)
			copy |= is_copy(import->marks, &marks[i]);
	import->has_copies |= copy;
	return copy;
}

/* The digits that were printed, less trailing zeros: 1234 for 12.340, be that bits, MB or MiB. */
static double digits_of(double result)
{
	const double units[] = { 1, 8, 8.0 * MIB };
	long long least = LLONG_MAX;

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		double value = result / units[i];
		long long digits = llround(value / pow(10, floor(log10(value)) - 11));

		while (digits % 10 == 0)
			digits /= 10;
		least = MIN(least, digits);
	}
	return (double)least;
}

void copies_add_row(struct import *import, uint64_t digest, double result)
{
	struct run_summary *run = &import->run;

	run->rows++;
	run->digest = (run->digest ^ run->digest >> 32 ^ digest) * UINT64_C(0x9e3779b97f4a7c15);
	if (!run->origin && run->rarity < RARE_BITS && result > 1e-30 && result < 1e30)
		run->rarity += fmax(1, log2(digits_of(result) * LEAST_SPREAD));
}

void copies_end_run(struct import *import)
{
	struct run_summary *run = &import->run;
	struct mark mark = { run->digest + run->origin + import->execution,
			     copies_new_source(import) };

	if (run->rows && (run->origin || run->rarity >= RARE_BITS) &&
	    copies_check(import, &mark, 1)) {
		for (import->trials -= run->trials; run->trials--;) {
			size_t cell = import->order.item[--import->order.count].cell;
			struct trials *trials = &import_cell(import, cell)->trials;

			trial_free(&trials->item[--trials->count]);
		}
		import->surplus -= run->surplus;
	}
	*run = (struct run_summary){ 0 };
}
