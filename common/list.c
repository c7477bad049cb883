#include "common/list.h"

static struct pair *find(const struct pairs *pairs, const char *name)
{
	list_for_each(pair, pairs)
		if (!strcmp(pair->name, name))
			return pair;
	return NULL;
}

void pairs_set(struct pairs *pairs, const char *name, const char *value)
{
	struct pair *pair = find(pairs, name);
	char *copy = must_strdup(value);

	if (!pair) {
		pair = list_append(pairs);
		pair->name = must_strdup(name);
	}
	free(pair->value);
	pair->value = copy;
}

const char *pairs_get(const struct pairs *pairs, const char *name)
{
	const struct pair *pair = find(pairs, name);

	return pair ? pair->value : NULL;
}

bool pairs_equal(const struct pairs *a, const struct pairs *b)
{
	for (size_t i = 0; i < a->count && a->count == b->count; i++)
		if (strcmp(a->item[i].name, b->item[i].name) != 0 ||
		    strcmp(a->item[i].value, b->item[i].value) != 0)
			return false;
	return a->count == b->count;
}

void pairs_free(struct pairs *pairs)
{
	list_for_each(pair, pairs) {
		free(pair->name);
		free(pair->value);
	}
	free(pairs->item);
	*pairs = (struct pairs){ 0 };
}
