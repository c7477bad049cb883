#include "plan/values.h"

#include <math.h>
#include <string.h>

#include "common/text.h"

#define DEFAULT_FACTOR 2

struct reading {
	struct values *values;
	const struct setting *setting;
	size_t steps; /* repeats included, so that no request can keep us busy for long */
};

int scalar_text(json_object *given, const char **text, struct error *error)
{
	if (!given || json_object_is_type(given, json_type_array) ||
	    json_object_is_type(given, json_type_object))
		return error_set(error, EINVAL, "%s is no value here",
				 given ? (json_object_is_type(given, json_type_array) ? "a list"
										      : "an object")
				       : "null");
	*text = json_object_get_string(given);
	if (json_object_is_type(given, json_type_string) &&
	    strlen(*text) != (size_t)json_object_get_string_len(given))
		return error_set(error, EINVAL, "holds a NUL character");
	return 0;
}

int items_for_each(json_object *given, int (*take)(char *item, void *context, struct error *error),
		   void *context, struct error *error)
{
	bool is_list = json_object_is_type(given, json_type_array);

	if (is_list && !json_length(given))
		return error_set(error, EINVAL, "the list is empty");
	for (size_t i = 0; i < (is_list ? json_length(given) : 1); i++) {
		auto_free char *copy = NULL;
		const char *text = NULL;

		if (scalar_text(is_list ? json_at(given, i) : given, &text, error) < 0)
			return -EINVAL;
		copy = must_strdup(text);
		for (char *rest = copy; rest;)
			if (take(text_unquote(strsep(&rest, ",")), context, error) < 0)
				return -EINVAL;
	}
	return 0;
}

static int add(struct reading *reading, uint64_t value, struct error *error)
{
	struct values *values = reading->values;

	if (++reading->steps > MAX_CELLS)
		return error_set(error, E2BIG, "more values than the limit of %d cells", MAX_CELLS);
	for (size_t i = 0; i < values->count; i++)
		if (values->value[i] == value)
			return 0;
	values->value = array_grow(values->value, values->count, sizeof(value));
	values->value[values->count++] = value;
	return 0;
}

static int parse_factor(char *text, double *factor, struct error *error)
{
	char *end;

	*factor = DEFAULT_FACTOR;
	if (!text)
		return 0;
	text = text_trim(text);
	*factor = strtod(text, &end);
	if (*end || !isfinite(*factor) || *factor <= 1)
		return error_set(error, EINVAL,
				 "a ladder's factor is a number above 1, not '%.40s'", text);
	return 0;
}

static int add_ladder(struct reading *reading, char *rest, struct error *error)
{
	const struct setting *setting = reading->setting;
	uint64_t from = 0, to = 0;
	double factor;

	if (setting_parse(setting, text_trim(strsep(&rest, ":")), &from, error) < 0 ||
	    setting_parse(setting, text_trim(strsep(&rest, ":")), &to, error) < 0 ||
	    parse_factor(rest, &factor, error) < 0)
		return -EINVAL;
	if (!from || from > to || to > setting->max)
		return error_set(error, EINVAL,
				 "a ladder is FROM:TO:FACTOR, and climbs from one number above 0 "
				 "to another");
	for (int rung = 0;; rung++) {
		double value = round((double)from * pow(factor, rung));

		if (value > (double)to)
			return 0;
		if (add(reading, (uint64_t)value, error) < 0)
			return -E2BIG;
	}
}

static int take_item(char *item, void *context, struct error *error)
{
	struct reading *reading = context;
	uint64_t value = 0;

	if (reading->setting->type == SETTING_NUMBER && strchr(item, ':'))
		return add_ladder(reading, item, error);
	if (setting_parse(reading->setting, item, &value, error) < 0)
		return -EINVAL;
	return add(reading, value, error);
}

int values_from_json(struct values *values, const struct setting *setting, json_object *given,
		     struct error *error)
{
	return items_for_each(given, take_item, &(struct reading){ values, setting, 0 }, error);
}

void values_free(struct values *values)
{
	free(values->value);
	*values = (struct values){ 0 };
}
