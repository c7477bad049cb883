#include "plan/naming.h"

static int by_path(const void *a, const void *b)
{
	const struct planned_cell *first = *(const struct planned_cell *const *)a,
				  *second = *(const struct planned_cell *const *)b;
	int order = strcmp(first->path, second->path);

	return order ? order : strcmp(first->peer, second->peer);
}

static uint64_t default_of(const struct setting *setting, const struct planned_cell *cell)
{
	return setting == setting_find("size") ? transports[cell->transport].default_size
					       : setting_usual(setting);
}

/* What the cell's own name suggests of another's setting: what was asked for, or a default. */
static uint64_t implied_value(const struct setting *setting, const struct planned_cell *cell,
			      const struct planned_cell *other)
{
	uint64_t own = setting_get(setting, &cell->settings);

	return setting_matters(setting, &cell->settings, cell->transport) &&
			       own != default_of(setting, cell)
		       ? own
		       : default_of(setting, other);
}

/* Beside a path with other settings, the cell is another measurement. */
static void name_other(const struct planned_cell *cell, const struct planned_cell *other,
		       struct text *name)
{
	text_addf(name, "%s%s%s", other->path, *other->peer ? "@" : "", other->peer);
	for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
	     setting++) {
		uint64_t value = setting_get(setting, &other->settings);

		if (setting_matters(setting, &other->settings, other->transport) &&
		    value != implied_value(setting, cell, other))
			text_addf(name, ":%s=%s", setting->name,
				  setting_format(setting, value).text);
	}
}

/* NULL for the usual one, which a name leaves out. */
static const char *direction_of(const struct planned_cell *cell)
{
	if (cell->duplex)
		return cell->inbound ? "both-in" : "both-out";
	return cell->inbound ? "in" : NULL;
}

struct identity planned_identity(const struct planned_cell *group, size_t count, size_t index,
				 bool search)
{
	const struct planned_cell *cell = &group[index], *others[MAX_TOGETHER];
	auto_text struct text name = { 0 };
	struct identity identity;
	size_t known = 0;

	for (size_t i = 0; i < count; i++)
		if (i != index && group[i].inbound == cell->inbound)
			others[known++] = &group[i];
	qsort(others, known, sizeof(const struct planned_cell *), by_path);
	settings_name(&cell->settings, cell->transport, &name);
	text_add(&name, search ? SEARCH_TERM : "");
	if (direction_of(cell))
		text_addf(&name, " direction=%s", direction_of(cell));
	if (*cell->peer)
		text_addf(&name, " peer=%s", cell->peer);
	for (size_t i = 0; i < known; i++) {
		text_add(&name, i ? "," : " with=");
		name_other(cell, others[i], &name);
	}
	identity = identity_make(cell->path, transports[cell->transport].name, name.data);
	string_set(&identity.peer, cell->peer);
	identity_set_all(&identity, &cell->settings, cell->transport);
	if (direction_of(cell))
		identity_set(&identity, "direction", direction_of(cell), true);
	for (size_t i = 0; i < known; i++)
		names_add(&identity.with, others[i]->path);
	identity.measure = search ? MEASURE_LOSSFREE : MEASURE_NONE;
	return identity;
}
