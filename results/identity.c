#include "results/identity.h"

void cell_key_format(const struct cell_key *key, struct text *text)
{
	text_add_all(text, key->path, " ", key->transport, " ", key->name);
}

size_t cell_key_terms(const struct cell_key *key)
{
	size_t terms = 1;

	for (const char *at = key->name; (at = strchr(at, ' ')); at++)
		terms++;
	return terms;
}

const char *cell_key_beside_size(const struct cell_key *key)
{
	const char *rest = strchrnul(key->name, ' ');

	return rest + (*rest != '\0');
}

struct identity identity_make(const char *path, const char *transport, const char *name)
{
	return (struct identity){
		.key = { must_strdup(path), must_strdup(transport), must_strdup(name) },
		.measure = MEASURE_NONE,
	};
}

static struct cell_setting *find(const struct identity *identity, const char *name)
{
	list_for_each(setting, &identity->settings)
		if (*setting->name == *name && !strcmp(setting->name, name))
			return setting;
	return NULL;
}

void identity_set(struct identity *identity, const char *name, const char *value, bool is_word)
{
	struct cell_setting *setting = find(identity, name),
			    made = { must_strdup(name), must_strdup(value), is_word };

	setting = setting ? setting : list_append(&identity->settings);
	free(setting->name);
	free(setting->value);
	*setting = made;
}

void identity_set_all(struct identity *identity, const struct settings *settings,
		      enum transport transport)
{
	auto_json json_object *all = settings_to_json(settings, transport);

	json_for_each(all, name, value)
		identity_set(identity, name, json_scalar(value),
			     json_object_is_type(value, json_type_string));
}

const char *identity_setting(const struct identity *identity, const char *name)
{
	const struct cell_setting *setting = find(identity, name);

	return setting ? setting->value : NULL;
}

uint64_t identity_number(const struct identity *identity, const char *name)
{
	const struct cell_setting *setting = find(identity, name);

	return setting && !setting->is_word ? strtoull(setting->value, NULL, 10) : 0;
}

const struct measure *identity_measure(const struct identity *identity)
{
	return &measure_table[identity->measure == MEASURE_NONE ? MEASURE_THROUGHPUT
								: identity->measure];
}

uint64_t setting_usual(const struct setting *setting)
{
	return !strcmp(setting->name, "rate") ? RATE_MAX : setting->initial;
}

void settings_name(const struct settings *settings, enum transport transport, struct text *name)
{
	for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
	     setting++) {
		uint64_t value = setting_get(setting, settings);

		if (setting_matters(setting, settings, transport) &&
		    value != setting_usual(setting))
			text_addf(name, "%s%s=%s", setting > setting_table ? " " : "",
				  setting->name, setting_format(setting, value).text);
	}
}

int identity_read_settings(const struct identity *identity, enum transport *transport,
			   struct settings *settings, struct error *error)
{
	auto_json json_object *given = json_new_object();

	*transport = TRANSPORT_TCP;
	*settings = (struct settings){ 0 };
	list_for_each(setting, &identity->settings)
		json_put_string(given, setting->name, setting->value);
	if (transport_parse(identity->key.transport, transport, error) < 0)
		return -ENOENT;
	return settings_from_json(given, *transport, settings, error) < 0 ? -EINVAL : 0;
}

void identity_name_settings(const struct identity *identity, struct text *name)
{
	struct settings settings;
	enum transport transport;
	struct error ignored;

	if (identity_read_settings(identity, &transport, &settings, &ignored) != -ENOENT)
		settings_name(&settings, transport, name);
}

static bool has_settings_of(const struct identity *identity, const struct identity *other)
{
	list_for_each(setting, &other->settings)
		if (strcmp(setting->name, "direction") != 0 &&
		    !string_equal(identity_setting(identity, setting->name), setting->value))
			return false;
	return true;
}

bool identity_settings_match(const struct identity *a, const struct identity *b)
{
	return has_settings_of(a, b) && has_settings_of(b, a);
}

int identity_check(struct identity *identity, struct error *error)
{
	auto_text struct text name = { 0 };
	struct settings settings;
	enum transport transport;

	if (!*identity->key.path)
		return error_set(error, EINVAL, "a cell has no path");
	if (*identity->key.name)
		return 0;
	if (identity_read_settings(identity, &transport, &settings, error) < 0)
		return -EINVAL;
	settings_name(&settings, transport, &name);
	string_set(&identity->key.name, name.data);
	return 0;
}
