#include "plan/identity.h"

#include <string.h>

static uint64_t usual_value(const struct setting *setting)
{
	return !strcmp(setting->name, "rate") ? RATE_MAX : setting->initial;
}

static bool is_telling(const struct setting *setting, const struct settings *settings,
		       enum transport transport)
{
	return setting_matters(setting, settings, transport) &&
	       setting_get(setting, settings) != usual_value(setting);
}

static void name_setting(const struct setting *setting, const struct settings *settings,
			 const char *separator, struct text *name)
{
	text_addf(name, "%s%s=%s", separator, setting->name,
		  setting_format(setting, setting_get(setting, settings)).text);
}

/* "size=64K streams=2": the size, and each setting that is not a sweep's default. */
static void name_settings(const struct settings *settings, enum transport transport,
			  struct text *name)
{
	for (size_t i = 0; i < SETTING_COUNT; i++)
		if (is_telling(&setting_table[i], settings, transport))
			name_setting(&setting_table[i], settings, i ? " " : "", name);
}

static int by_path(const void *a, const void *b)
{
	const struct planned_cell *first = *(const struct planned_cell *const *)a,
				  *second = *(const struct planned_cell *const *)b;
	int order = strcmp(first->path, second->path);

	return order ? order : strcmp(first->peer, second->peer);
}

static uint64_t default_of(const struct setting *setting, const struct planned_cell *cell)
{
	return !strcmp(setting->name, "size") ? transports[cell->transport].default_size
					      : usual_value(setting);
}

/* What the cell's own name suggests of a companion: the value that was asked for, or a default. */
static uint64_t implied_value(const struct setting *setting, const struct planned_cell *cell,
			      const struct planned_cell *other)
{
	uint64_t own = setting_get(setting, &cell->settings);

	return setting_matters(setting, &cell->settings, cell->transport) &&
			       own != default_of(setting, cell)
		       ? own
		       : default_of(setting, other);
}

/* Beside a companion with other settings, the cell is another measurement. */
static void name_companion(const struct planned_cell *cell, const struct planned_cell *other,
			   struct text *name)
{
	text_addf(name, "%s%s%s", other->path, *other->peer ? "@" : "", other->peer);
	for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
	     setting++)
		if (setting_matters(setting, &other->settings, other->transport) &&
		    setting_get(setting, &other->settings) != implied_value(setting, cell, other))
			name_setting(setting, &other->settings, ":", name);
}

json_object *identity_of(const struct planned_cell *company, size_t count, size_t index,
			 bool search)
{
	const struct planned_cell *cell = &company[index], *others[MAX_TOGETHER];
	auto_json json_object *with = json_new_array();
	json_object *identity = json_new_object();
	auto_text struct text name = { 0 };
	size_t known = 0;

	for (size_t i = 0; i < count; i++)
		if (i != index)
			others[known++] = &company[i];
	qsort(others, known, sizeof(const struct planned_cell *), by_path);
	name_settings(&cell->settings, cell->transport, &name);
	text_add(&name, search ? " search=lossfree" : "");
	if (*cell->peer)
		text_addf(&name, " peer=%s", cell->peer);
	for (size_t i = 0; i < known; i++) {
		text_add(&name, i ? "," : " with=");
		name_companion(cell, others[i], &name);
		json_append(with, json_object_new_string(others[i]->path));
	}
	json_put_string(identity, "path", cell->path);
	json_put_string(identity, "peer", cell->peer);
	json_put_string(identity, "transport", transports[cell->transport].name);
	json_put_string(identity, "cell", name.data);
	json_put(identity, "settings", settings_to_json(&cell->settings, cell->transport));
	if (known)
		json_put(identity, "with", json_object_get(with));
	return identity;
}

/* Releases without a store exported cells without their names. */
int identity_complete(json_object *cell, struct error *error)
{
	auto_text struct text name = { 0 };
	struct settings settings;
	enum transport transport;

	if (!*json_get_string(cell, "path"))
		return error_set(error, EINVAL, "a cell has no path");
	if (*json_get_string(cell, "cell"))
		return 0;
	if (transport_parse(json_get_string(cell, "transport"), &transport, error) < 0 ||
	    settings_from_json(json_get(cell, "settings"), transport, &settings, error) < 0)
		return -EINVAL;
	name_settings(&settings, transport, &name);
	json_put_string(cell, "cell", name.data);
	return 0;
}
