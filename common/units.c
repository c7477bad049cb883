#include "common/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/clock.h"

#define KILO UINT64_C(1000)
#define MEGA (KILO * KILO)
#define GIGA (KILO * MEGA)
#define TERA (KILO * GIGA)

/* In each table the preferred spellings come first, largest first, down to the factor 1. */
struct suffix {
	const char *text;
	uint64_t factor;
};

static const struct suffix count_suffixes[] = { { "", 1 }, { 0 } };

static const struct suffix byte_suffixes[] = {
	{ "G", GIB },   { "M", MIB },   { "K", KIB },   { "", 1 },     { "GiB", GIB },
	{ "MiB", MIB }, { "KiB", KIB }, { "Gi", GIB },  { "Mi", MIB }, { "Ki", KIB },
	{ "GB", GIGA }, { "MB", MEGA }, { "KB", KILO }, { "B", 1 },    { "byte", 1 },
	{ "bytes", 1 }, { 0 },
};

/* What follows the prefix of a rate is read by rate_factor(). */
static const struct suffix rate_prefixes[] = {
	{ "T", TERA }, { "G", GIGA }, { "M", MEGA }, { "k", KILO }, { "", 1 }, { 0 },
};

static const struct suffix time_suffixes[] = {
	{ "d", DAY },          { "h", HOUR },         { "m", MINUTE },       { "s", SECOND },
	{ "ms", MILLISECOND }, { "us", MICROSECOND }, { "ns", 1 },           { "", SECOND },
	{ "sec", SECOND },     { "second", SECOND },  { "seconds", SECOND }, { "min", MINUTE },
	{ "minute", MINUTE },  { "minutes", MINUTE }, { "hour", HOUR },      { "hours", HOUR },
	{ "day", DAY },        { "days", DAY },       { "µs", MICROSECOND }, { 0 },
};

static const struct {
	const struct suffix *suffixes;
	const char *expected;
} units[] = {
	[UNIT_COUNT] = { count_suffixes, "a whole number" },
	[UNIT_BYTES] = { byte_suffixes, "a size, such as 1000, 64K, 8MB or 2^22" },
	[UNIT_RATE] = { rate_prefixes, "a rate, such as 10Mbit or 2.5Gb/s" },
	[UNIT_TIME] = { time_suffixes, "a time, such as 200ms, 1s or 10m" },
};

static bool is_one_of(const char *word, const char *const *words)
{
	while (*words && strcasecmp(word, *words) != 0)
		words++;
	return *words;
}

/* Reads "12", "1.5", "1e9" or "2^22". Signs, hexadecimal and "inf" are no quantities. */
static const char *read_number(const char *text, long double *number)
{
	char *end;

	if (!isdigit((uint8_t)text[text[0] == '.']) || !strncasecmp(text, "0x", 2))
		return NULL;
	*number = strtoull(text, &end, 10);
	/* Only then: it takes 13 kB of stack, which each end of a shared worker would keep. */
	if (*number == ULLONG_MAX || *end == '.' || tolower((uint8_t)*end) == 'e')
		*number = strtold(text, &end);
	if (*end == '^' && isdigit((uint8_t)end[1]))
		*number = powl(*number, strtoul(end + 1, &end, 10));
	return end + strspn(end, " \t");
}

static uint64_t suffix_factor(const struct suffix *suffix, const char *text)
{
	while (suffix->text && strcasecmp(suffix->text, text) != 0)
		suffix++;
	return suffix->factor;
}

/* The one place where letter case matters: "Gb/s" is bits and "GB/s" is bytes. */
static uint64_t rate_factor(const char *text, bool *in_bytes)
{
	static const char *const bits[] = { "",       "bit",     "bits",     "bit/s",
					    "bits/s", "bit/sec", "bits/sec", NULL };
	static const char *const either[] = { "b", "bps", "b/s", "b/sec", NULL };
	static const char *const bytes[] = {
		"byte", "bytes", "byte/s", "bytes/s", "bytes/sec", NULL
	};
	uint64_t factor = suffix_factor(rate_prefixes, (char[]){ text[0], '\0' });
	const char *rest = factor > 1 ? text + 1 : text;

	*in_bytes = is_one_of(rest, bytes) || (is_one_of(rest, either) && rest[0] == 'B');
	if (!*in_bytes && !is_one_of(rest, bits) && !is_one_of(rest, either))
		return 0;
	return MAX(factor, 1);
}

static int refuse_byte_rate(const char *text, long double bytes, struct error *error)
{
	return error_set(error, EINVAL, "'%.40s' is in bytes, and rates are in bits: that is %s",
			 text, units_format(UNIT_RATE, (uint64_t)roundl(8 * bytes)).text);
}

int units_parse(enum unit unit, const char *text, uint64_t *value, struct error *error)
{
	long double number = 0;
	const char *suffix = read_number(text, &number);
	bool in_bytes = false;
	uint64_t factor = 0;

	if (suffix && unit == UNIT_RATE)
		factor = rate_factor(suffix, &in_bytes);
	else if (suffix)
		factor = suffix_factor(units[unit].suffixes, suffix);
	if (!factor)
		return error_set(error, EINVAL, "'%.40s' is not %s", text, units[unit].expected);

	number *= factor;
	if (!(number < 0x1p60L))
		return error_set(error, ERANGE, "'%.40s' is too large", text);
	if (in_bytes)
		return refuse_byte_rate(text, number, error);
	if ((unit == UNIT_COUNT || unit == UNIT_BYTES) && fabsl(number - roundl(number)) > 1e-6L)
		return error_set(error, EINVAL, "'%.40s' is not a whole number%s", text,
				 unit == UNIT_BYTES ? " of bytes" : "");
	*value = (uint64_t)roundl(number);
	return 0;
}

int units_parse_range(enum unit unit, const char *text, uint64_t min, uint64_t max, uint64_t *value,
		      struct error *error)
{
	uint64_t parsed = 0;
	int rc = units_parse(unit, text, &parsed, error);

	if (rc < 0 && rc != -ERANGE)
		return rc;
	if (rc < 0 || parsed < min || parsed > max)
		return error_set(error, ERANGE, "'%.40s' is out of range: the limits are %s and %s",
				 text, units_format(unit, min).text, units_format(unit, max).text);
	*value = parsed;
	return 0;
}

int units_parse_bool(const char *text, bool *value, struct error *error)
{
	static const char *const yes[] = { "yes", "true", "on", "1", "y", NULL };
	static const char *const no[] = { "no", "false", "off", "0", "n", NULL };

	if (!is_one_of(text, yes) && !is_one_of(text, no))
		return error_set(error, EINVAL, "'%.40s' is neither yes nor no", text);
	*value = is_one_of(text, yes);
	return 0;
}

static int parse_share(const char *text, bool may_be_zero, double *value, struct error *error)
{
	long double number = 0;
	const char *suffix = read_number(text, &number);

	if (suffix && !strcmp(suffix, "%"))
		number /= 100;
	else if (!suffix || *suffix)
		number = -1;
	if (!((number > 0 || (number == 0 && may_be_zero)) && number < 1))
		return error_set(error, EINVAL,
				 "'%.40s' is not a share between 0 and 100%%, such as 5%% or 0.05",
				 text);
	*value = (double)number;
	return 0;
}

int units_parse_share(const char *text, double *value, struct error *error)
{
	return parse_share(text, false, value, error);
}

int units_parse_share_or_zero(const char *text, double *value, struct error *error)
{
	return parse_share(text, true, value, error);
}

struct quantity units_format(enum unit unit, uint64_t value)
{
	const struct suffix *suffix = units[unit].suffixes;
	struct quantity quantity = { "0" };

	if (!value)
		return quantity;
	while (value % suffix->factor)
		suffix++;
	snprintf(quantity.text, sizeof(quantity.text), "%" PRIu64 "%s%s", value / suffix->factor,
		 suffix->text, unit == UNIT_RATE ? "bit" : "");
	return quantity;
}

struct quantity units_approximate(double value, const char *symbol)
{
	static const char *const prefixes[] = { "n", "u", "m", "", "k", "M", "G", "T" };
	/* Only times are worth a prefix below one. */
	size_t prefix = 3, smallest = strcmp(symbol, "s") != 0 ? 3 : 0;
	struct quantity quantity;
	int decimals;

	for (; value >= 999.5 && prefix < ARRAY_SIZE(prefixes) - 1; prefix++)
		value /= 1000;
	for (; value > 0 && value < 0.9995 && prefix > smallest; prefix--)
		value *= 1000;
	decimals = value > 0 ? (value < 99.95) + (value < 9.995) : 0;
	snprintf(quantity.text, sizeof(quantity.text), "%.*f%s%s%s", decimals, value,
		 *prefixes[prefix] || *symbol ? " " : "", prefixes[prefix], symbol);
	return quantity;
}

#define TO_THE_SECOND "%Y-%m-%dT%H:%M:%S"

struct time_text time_format(uint64_t nanoseconds)
{
	struct timespec time = clock_timespec(nanoseconds);
	struct time_text spelt = { "" };
	struct tm utc;
	size_t length;

	if (!nanoseconds || !gmtime_r(&time.tv_sec, &utc))
		return spelt;
	length = strftime(spelt.text, sizeof(spelt.text), TO_THE_SECOND, &utc);
	snprintf(spelt.text + length, sizeof(spelt.text) - length, ".%03ldZ",
		 time.tv_nsec / 1000000);
	return spelt;
}

uint64_t time_parse(const char *text)
{
	struct tm utc = { 0 };
	const char *rest = strptime(text, TO_THE_SECOND, &utc);
	double fraction = rest && *rest == '.' ? strtod(rest, NULL) : 0;
	time_t seconds = rest ? timegm(&utc) : 0;

	if (seconds <= 0 || (uint64_t)seconds >= NEVER / SECOND - 1 || fraction > 1)
		return 0;
	return (uint64_t)seconds * SECOND + (uint64_t)lround(1000 * fraction) * MILLISECOND;
}

/* Any more is a count of seconds since 1970, and would be misread as an age. */
#define GREATEST_AGE (10000 * DAY)

/* Steps over one character, if it is among @any. */
static bool skip_one_of(const char **text, const char *any)
{
	bool found = **text && strchr(any, **text);

	*text += found;
	return found;
}

/* Exactly @digits of them, and at most @max. */
static bool read_digits(const char **text, int digits, int max, int *value)
{
	for (*value = 0; digits && isdigit((uint8_t)(*text)[0]); digits--)
		*value = 10 * *value + *(*text)++ - '0';
	return !digits && *value <= max;
}

static bool read_date(const char **text, int64_t *seconds)
{
	int year, month, day;
	struct tm utc;

	if (!read_digits(text, 4, 9999, &year) || !skip_one_of(text, "-") ||
	    !read_digits(text, 2, 12, &month) || !skip_one_of(text, "-") ||
	    !read_digits(text, 2, 31, &day))
		return false;
	utc = (struct tm){ .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day };
	*seconds = timegm(&utc);
	return utc.tm_mon == month - 1;
}

static bool add_time_of_day(const char **text, int64_t *seconds, uint64_t *fraction)
{
	int hour, minute, second = 0;
	uint64_t place = SECOND;

	if (!read_digits(text, 2, 23, &hour) || !skip_one_of(text, ":") ||
	    !read_digits(text, 2, 59, &minute) ||
	    (skip_one_of(text, ":") && !read_digits(text, 2, 60, &second)))
		return false;
	*seconds += 3600 * hour + 60 * minute + second;
	if (!skip_one_of(text, ".,"))
		return true;
	while (isdigit((uint8_t)(*text)[0]))
		*fraction += (place /= 10) * (uint64_t)(*(*text)++ - '0');
	return place < SECOND;
}

/* In a URL, a '+' that was not escaped arrives as a space. */
static bool subtract_offset(const char **text, int64_t *seconds)
{
	int64_t sign = **text == '-' ? -1 : 1;
	int hours, minutes = 0;

	if (skip_one_of(text, "Zz") || !skip_one_of(text, "+- "))
		return true;
	if (!read_digits(text, 2, 23, &hours) ||
	    ((skip_one_of(text, ":") || **text) && !read_digits(text, 2, 59, &minutes)))
		return false;
	*seconds -= sign * (3600 * hours + 60 * minutes);
	return true;
}

static bool read_iso_8601(const char *text, uint64_t *wall)
{
	uint64_t fraction = 0;
	int64_t seconds;

	if (!read_date(&text, &seconds) ||
	    (skip_one_of(&text, "Tt ") &&
	     !(add_time_of_day(&text, &seconds, &fraction) && subtract_offset(&text, &seconds))) ||
	    *text)
		return false;
	*wall = MAX(MIN((uint64_t)MAX(seconds, 0), INT64_MAX / SECOND - 1) * SECOND + fraction, 1);
	return true;
}

int time_parse_moment(const char *text, uint64_t now, uint64_t *wall, struct error *error)
{
	uint64_t age;

	if (read_iso_8601(text, wall))
		return 0;
	if (units_parse(UNIT_TIME, text, &age, error) < 0 || age > GREATEST_AGE)
		return error_set(error, EINVAL,
				 "'%.40s' is neither a time, such as 2026-05-01T14:30:00Z, nor an "
				 "age, such as 2h",
				 text);
	*wall = now > age ? now - age : 1;
	return 0;
}
