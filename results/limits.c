#include "results/limits.h"

#include "common/clock.h"
#include "common/settings.h"

#define MOST_ERRORS 1000000000
#define LEAST_UNLIKELY 0.01 /* of a maximum that is given as a ratio, or in seconds */
#define LEAST_BARE_RATE 1e6

#define LIMIT_ROW(id, its_name, help, ...) { .name = (its_name), __VA_ARGS__ },
#define LIMIT_NAME(id, name, ...) (name),

const struct limit limit_table[LIMIT_COUNT] = { LIMITS(LIMIT_ROW) };
const char *const limit_names[LIMIT_COUNT] = { LIMITS(LIMIT_NAME) };

const char *const limit_state_names[LIMIT_STATES] = {
	[LIMIT_MET] = "met",
	[LIMIT_MET_ON_RERUN] = "met_on_rerun",
	[LIMIT_MISSED] = "missed",
	[LIMIT_UNCONFIRMED] = "unconfirmed",
	[LIMIT_UNMEASURED] = "unmeasured",
	[LIMIT_INAPPLICABLE] = "inapplicable",
	[LIMIT_NOT_JUDGED] = "not_judged",
};

/* Rounded as a measure is, so that a figure which reads the same as its bound meets it. */
void limits_set(struct limits *limits, enum limit_id id, double bound)
{
	limits->asked &= ~(1U << id);
	limits->asked |= (unsigned int)(isfinite(bound) != 0) << id;
	limits->bound[id] = isfinite(bound) ? json_round(bound) : NAN;
}

/* As "0.1" for 0.1%, or "5" for 5 ms. Taken at its word, it would pass any link. */
static int check_for_unit(const struct limit *limit, const char *text, double least_rate,
			  struct error *error)
{
	const struct measure *measure = &measure_table[limit->measure];
	char *rest;
	double number = strtod(text, &rest);

	if (rest[strspn(rest, " \t")] || !(number >= LEAST_UNLIKELY))
		return 0;
	if (limit->unit == UNIT_RATE && number < least_rate)
		return error_set(error, EINVAL, "'%.40s' needs a unit, as in %gM or %gG", text,
				 number, number);
	if (*measure->symbol == '%' && number < 1)
		return error_set(error, EINVAL, "'%.40s' needs a unit: write %g%%, or %g%%", text,
				 number, 100 * number);
	if (limit->unit == UNIT_TIME)
		return error_set(error, EINVAL, "'%.40s' needs a unit, as in %gus or %gms", text,
				 number, number);
	return 0;
}

static int parse_bound(const struct limit *limit, const char *text, double *bound,
		       struct error *error)
{
	uint64_t most = limit->unit == UNIT_RATE   ? setting_find("rate")->max
			: limit->unit == UNIT_TIME ? HOUR
						   : MOST_ERRORS;
	uint64_t whole;

	if (*measure_table[limit->measure].symbol == '%')
		return units_parse_share_or_zero(text, bound, error);
	/* Every cell would meet a minimum of 0. */
	if (units_parse_range(limit->unit, text, limit->is_maximum ? 0 : 1, most, &whole, error) <
	    0)
		return -EINVAL;
	*bound = limit->unit == UNIT_TIME ? clock_seconds(whole) : (double)whole;
	return 0;
}

static int parse(struct limits *limits, enum limit_id id, const char *text, double least_rate,
		 struct error *error)
{
	double bound;

	if (check_for_unit(&limit_table[id], text, least_rate, error) < 0 ||
	    parse_bound(&limit_table[id], text, &bound, error) < 0)
		return -EINVAL;
	limits_set(limits, id, bound);
	return 0;
}

int limits_parse(struct limits *limits, enum limit_id id, const char *text, struct error *error)
{
	return parse(limits, id, text, 0, error);
}

int limits_parse_strictly(struct limits *limits, enum limit_id id, const char *text,
			  struct error *error)
{
	return parse(limits, id, text, LEAST_BARE_RATE, error);
}

static void write_limits(const struct field *field, const void *member, struct json_writer *out)
{
	for_each_limit(id)
		json_write_double(json_own_key(out, limit_names[id]), limits_get(member, id));
}

static void read_limits(const struct field *field, json_object *value, void *member)
{
	for_each_limit(id)
		limits_set(member, id, json_get_double(value, limit_names[id]));
}

const struct field_type limits_field = { .write = write_limits,
					 .read = read_limits,
					 .is_object = true };

/* clang-format off */
SHAPE(limit_check,
	FIELD_ENUM(limit_check, id, limit_names, OTHERWISE(LIMIT_COUNT)),
	FIELD_ENUM(limit_check, state, limit_state_names, OTHERWISE(LIMIT_NOT_JUDGED)),
	FIELD_ENUM(limit_check, measure, measure_names, OTHERWISE(MEASURE_NONE)),
	FIELD(limit_check, value), FIELD(limit_check, bound, AS("limit")));
/* clang-format on */
