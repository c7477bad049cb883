#include "results/measures.h"

#include <stdio.h>

#include "common/json.h"
#include "common/text.h"

_Static_assert(MEASURE_COUNT < 64, "a set of measures has a bit for each");

#define MEASURE_ROW(id, its_name, its_symbol, ...)                                                 \
	{ .name = (its_name), .symbol = (its_symbol), __VA_ARGS__ },
#define MEASURE_NAME(id, name, ...) (name),

const struct measure measure_table[MEASURE_COUNT] = { MEASURES(MEASURE_ROW) };
const char *const measure_names[MEASURE_COUNT] = { MEASURES(MEASURE_NAME) };

const struct measure *measure_find(const char *name)
{
	for_each_measure(measure)
		if (text_same_key(measure->name, name))
			return measure;
	return NULL;
}

void measured_set(struct measured *measured, enum measure_id id, double value)
{
	measured->known &= ~(UINT64_C(1) << id);
	measured->known |= (uint64_t)(isfinite(value) != 0) << id;
	measured->value[id] = isfinite(value) ? json_round(value) : NAN;
}

struct quantity measure_text(const struct measure *measure, double value)
{
	struct quantity plain;

	if (*measure->symbol == '%')
		snprintf(plain.text, sizeof(plain.text), "%.3g%%", 100 * value);
	else if (measure_id(measure) == MEASURE_LINK_ERRORS)
		snprintf(plain.text, sizeof(plain.text), "%.12g", value);
	else
		return units_approximate(value, measure->symbol);
	return plain;
}

static double cushion(const struct measure *measure, bool asleep)
{
	return asleep ? measure->cushion_asleep : measure->cushion;
}

double measure_score(const struct measure *measure, double value, bool asleep)
{
	return (measure->lower_is_better ? -1 : 1) * log(value + cushion(measure, asleep));
}

double measure_value(const struct measure *measure, double score, bool asleep)
{
	return exp(measure->lower_is_better ? -score : score) - cushion(measure, asleep);
}

double measure_least_distance(const struct measure *measure, double tolerance)
{
	double least =
		tolerance > 0 && measure->leads ? tolerance : fmax(measure->threshold, tolerance);

	return measure->lower_is_better ? log1p(least) : -log1p(-least);
}
