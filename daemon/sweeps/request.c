#include "daemon/sweeps/request.h"

#include <fnmatch.h>
#include <string.h>

#include "common/clock.h"
#include "common/spelling.h"

#define MAX_REPEATS 100
#define MAX_LABELS 32
#define MAX_TEXT 200

struct choosing {
	struct request *request;
	size_t patterns;
};

static int choose_paths(char *pattern, void *context, struct error *error)
{
	struct choosing *choosing = context;
	const struct config *config = choosing->request->config;
	struct spelling spelling = { .word = pattern };
	bool found = false;

	if (++choosing->patterns > MAX_PATHS || strlen(pattern) > MAX_TEXT)
		return error_set(error, E2BIG, "the limit is %d names of %d bytes", MAX_PATHS,
				 MAX_TEXT);
	for (size_t i = 0; i < config->path_count; i++)
		if (!fnmatch(pattern, config->paths[i].name, FNM_CASEFOLD))
			found = choosing->request->chosen[i] = true;
	if (found)
		return 0;
	for (size_t i = 0; i < config->path_count; i++)
		spelling_offer(&spelling, config->paths[i].name);
	spelling_refuse(&spelling, "matches no path", error);
	error_prefix(error, "'%.64s' ", pattern);
	return -ENOENT;
}

static int read_path(struct request *request, json_object *given, struct error *error)
{
	memset(request->chosen, 0, sizeof(request->chosen));
	return items_for_each(given, choose_paths, &(struct choosing){ request, 0 }, error);
}

static int read_quantity(json_object *given, enum unit unit, uint64_t min, uint64_t max,
			 uint64_t *value, struct error *error)
{
	auto_free char *copy = NULL;
	const char *text = NULL;

	if (scalar_text(given, &text, error) < 0)
		return -EINVAL;
	copy = must_strdup(text);
	return units_parse_range(unit, text_unquote(copy), min, max, value, error);
}

static int read_duration(struct request *request, json_object *given, struct error *error)
{
	return read_quantity(given, UNIT_TIME, 10 * MILLISECOND, DAY, &request->duration, error);
}

static int read_warmup(struct request *request, json_object *given, struct error *error)
{
	return read_quantity(given, UNIT_TIME, 0, HOUR, &request->warmup, error);
}

static int read_repeats(struct request *request, json_object *given, struct error *error)
{
	return read_quantity(given, UNIT_COUNT, 1, MAX_REPEATS, &request->repeats, error);
}

static int check_text(const char *text, struct error *error)
{
	char copy[MAX_TEXT + 1];

	if (!text_copy(copy, sizeof(copy), text))
		return error_set(error, E2BIG, "longer than the limit of %d bytes", MAX_TEXT);
	if (text_make_printable(copy))
		return error_set(error, EINVAL, "'%.40s' holds a control character", copy);
	return 0;
}

/* Names and labels stay in the request, which the sweep keeps. */
static int read_text(struct request *request, json_object *given, struct error *error)
{
	const char *text = NULL;

	return scalar_text(given, &text, error) < 0 ? -EINVAL : check_text(text, error);
}

static int read_labels(struct request *request, json_object *given, struct error *error)
{
	if (!json_object_is_type(given, json_type_object))
		return error_set(error, EINVAL, "not an object, such as {\"firmware\": \"28.39\"}");
	if (json_object_object_length(given) > MAX_LABELS)
		return error_set(error, E2BIG, "more than the limit of %d", MAX_LABELS);
	json_object_object_foreach(given, key, value) {
		if (!*key)
			return error_set(error, EINVAL, "a label has no name");
		if (check_text(key, error) < 0 || read_text(request, value, error) < 0)
			return -EINVAL;
	}
	return 0;
}

const struct request_field request_fields[] = {
	{ "path", read_path, NULL, "names or globs; by default every path" },
	{ "duration", read_duration, "1s", "the measured time of a trial" },
	{ "warmup", read_warmup, "200ms", "traffic before that, which is not measured" },
	{ "repeats", read_repeats, "3", "trials of each cell" },
	{ "name", read_text, NULL, "a name for the sweep" },
	{ "labels", read_labels, NULL, "notes to keep with it, as names and values" },
	{ 0 },
};

json_object *request_member(json_object *body, const char *field)
{
	json_object_object_foreach(body, key, value)
		if (text_same_key(key, field))
			return value;
	return NULL;
}

static int read_member(struct request *request, const char *key, json_object *given,
		       struct error *error)
{
	const struct setting *setting = setting_find(key);
	struct spelling spelling = { .word = key };

	if (setting)
		return values_from_json(&request->values[setting - setting_table], setting, given,
					error);
	for (const struct request_field *field = request_fields; field->name; field++) {
		if (text_same_key(key, field->name))
			return field->read(request, given, error);
		spelling_offer(&spelling, field->name);
	}
	for (size_t i = 0; i < SETTING_COUNT; i++)
		spelling_offer(&spelling, setting_table[i].name);
	return spelling_refuse(&spelling, "unknown field", error);
}

static void set_initial(struct request *request, const struct config *config)
{
	struct error impossible;

	memset(request, 0, sizeof(*request));
	request->config = config;
	memset(request->chosen, true, config->path_count);
	for (const struct request_field *field = request_fields; field->name; field++) {
		auto_json json_object *initial =
			field->initial ? json_object_new_string(field->initial) : NULL;

		if (initial)
			field->read(request, initial, &impossible);
	}
}

int request_read(struct request *request, json_object *body, const struct config *config,
		 struct error *error)
{
	set_initial(request, config);
	json_object_object_foreach(body, key, given) {
		if (request_member(body, key) != given)
			error_format(error, "given twice");
		else if (!read_member(request, key, given, error))
			continue;
		return error_blame(error, -EINVAL, key);
	}
	return 0;
}

void request_free(struct request *request)
{
	for (size_t i = 0; i < SETTING_COUNT; i++)
		values_free(&request->values[i]);
}
