#include "plan/schedule.h"

#include <string.h>

#include "common/clock.h"
#include "common/spelling.h"
#include "config/keys.h"
#include "plan/plan.h"
#include "plan/request.h"

/* As strsep() with a comma, but for those within quotes. */
static char *take_label(char **rest)
{
	char *label = *rest, *at = label;

	for (; *at && *at != ','; at++) {
		bool opens = (*at == '"' || *at == '\'') && (at == label || strchr(" \t=", at[-1]));

		if (opens && strchr(at + 1, *at))
			at = strchr(at + 1, *at);
	}
	*rest = *at ? at + 1 : NULL;
	*at = '\0';
	return text_unquote(label);
}

static int read_labels(const char *text, json_object *labels, struct error *error)
{
	auto_free char *copy = must_strdup(text);

	for (char *rest = copy; rest;) {
		char *value = take_label(&rest), *name = strsep(&value, "=");

		if (!value)
			return error_set(
				error, EINVAL,
				"'%.40s' is not NAME=VALUE; quote a value that has a comma", name);
		json_put(labels, text_unquote(name), json_object_new_string(text_unquote(value)));
	}
	return 0;
}

static int check_field(const char *key, struct error *error)
{
	struct spelling spelling = { .word = key };

	if (text_same_key(key, "name") || text_same_key(key, "run"))
		return error_set(error, EINVAL,
				 "has no place here; the section's heading names the sweep");
	if (request_has_field(key, &spelling))
		return 0;
	for (const struct key *own = schedule_keys; own->name; own++)
		spelling_offer(&spelling, own->name);
	return spelling_refuse(&spelling, "unknown key", error);
}

static int read_entry(struct schedule_config *schedule, json_object *request,
		      const struct ini_entry *entry, struct error *error)
{
	const struct key *key = key_find(schedule_keys, entry->key);

	if (!key && check_field(entry->key, error) < 0)
		return -EINVAL;
	if (!*entry->value)
		return error_set(error, EINVAL, "has no value; leave the line out for the default");
	if (key && (schedule->every || schedule->at != NEVER))
		return error_set(error, EINVAL, "a sweep takes every or at, not both");
	if (key)
		return key_parse(key, entry->value, schedule, error);
	if (text_same_key(entry->key, "labels"))
		return read_labels(entry->value, json_put(request, "labels", json_new_object()),
				   error);
	json_put_string(request, entry->key, entry->value);
	return 0;
}

int schedule_read(struct config *config, const struct ini *ini, const struct ini_section *section,
		  struct error *error)
{
	struct schedule_config schedule = { .at = NEVER };
	auto_json json_object *request = json_new_object();

	text_copy(schedule.name, sizeof(schedule.name), section->name);
	json_put_string(request, "name", schedule.name);
	for (size_t i = 0; i < section->count; i++) {
		const struct ini_entry *entry = &section->entries[i];

		if (read_entry(&schedule, request, entry, error) < 0) {
			error_blame(error, -EINVAL, entry->key);
			return ini_blame(ini, entry->line, error);
		}
	}
	if (plan_check(request, config, error) < 0)
		return ini_blame_key(ini, section, error);
	schedule.request = must_strdup(json_text(request));
	config->schedules = array_grow(config->schedules, config->schedule_count, sizeof(schedule));
	config->schedules[config->schedule_count++] = schedule;
	return 0;
}
