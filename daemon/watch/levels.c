#include "daemon/watch/levels.h"

/* No name has a space. */
static void spell_key(struct text *key, const struct subject *subject)
{
	if (subject->path)
		text_addf(key, "path %s %s", subject->path, or_empty(subject->peer));
	else
		text_addf(key, "port %s %s", or_empty(subject->device), or_empty(subject->netns));
}

static struct usual_level *find(const struct incidents *incidents, const char *key)
{
	list_for_each(level, &incidents->levels)
		if (!strcmp(level->subject, key))
			return level;
	return NULL;
}

static struct usual_level *put(struct incidents *incidents, const char *key, const char *json)
{
	struct usual_level *level = find(incidents, key);

	if (!level) {
		level = list_append(&incidents->levels);
		level->subject = must_strdup(key);
	}
	free(level->json);
	level->json = must_strdup(json);
	return level;
}

bool levels_get_shaped(const struct incidents *incidents, const struct subject *subject,
		       const struct shape *shape, void *to)
{
	auto_json json_object *object = NULL;
	auto_text struct text key = { 0 };
	const struct usual_level *level;
	struct error damaged;

	spell_key(&key, subject);
	level = find(incidents, key.data);
	if (!level || json_parse(level->json, strlen(level->json), &object, &damaged) < 0)
		return false;
	shape_read(shape, object, to);
	return true;
}

void levels_put_shaped(struct incidents *incidents, const struct subject *subject,
		       const struct shape *shape, const void *from)
{
	auto_json json_object *object = shape_write(shape, from);
	auto_text struct text key = { 0 };

	spell_key(&key, subject);
	put(incidents, key.data, json_text(object))->unsaved = true;
}

void levels_adopt(struct incidents *incidents, const char *key, const char *json)
{
	put(incidents, key, json);
}
