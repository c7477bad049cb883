#include "report/name_index.h"

#include <search.h>

struct numbered_name {
	size_t number;
	char name[];
};

static int by_name(const void *a, const void *b)
{
	return strcmp(a, b);
}

static struct numbered_name *entry_of(void *name)
{
	return container_of(name, struct numbered_name, name);
}

size_t name_index_find(const struct name_index *index, const char *name)
{
	void **found = tfind(name, &index->tree, by_name);

	return found ? entry_of(*found)->number : index->count;
}

size_t name_index_add(struct name_index *index, const char *name)
{
	size_t number = name_index_find(index, name), size = strlen(name) + 1;
	struct numbered_name *entry;

	if (number < index->count)
		return number;
	entry = must_calloc(1, sizeof(*entry) + size);
	entry->number = number;
	*list_append(index) = memcpy(entry->name, name, size);
	must(tsearch(entry->name, &index->tree, by_name));
	return number;
}

const char *name_index_keep(struct name_index *index, const char *name)
{
	size_t number = name_index_add(index, name);

	return index->item[number];
}

static void free_entry(void *name)
{
	free(entry_of(name));
}

void name_index_free(struct name_index *index)
{
	tdestroy(index->tree, free_entry);
	free(index->item);
	*index = (struct name_index){ 0 };
}
