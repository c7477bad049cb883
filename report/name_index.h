/* Distinct strings, numbered in the order in which they came. */
#pragma once

#include "common/list.h"

/* Starts zeroed. Its strings stay in place until it is freed. */
struct name_index {
	size_t count;
	const char **item;
	void *tree;
};

/* The number of @name; the count if it is not there. */
size_t name_index_find(const struct name_index *index, const char *name);

/* Returns the number of @name. A new one is copied, and gets what was the count. */
size_t name_index_add(struct name_index *index, const char *name);

/* Likewise, but returns the copy. */
const char *name_index_keep(struct name_index *index, const char *name);

void name_index_free(struct name_index *index);

#define auto_name_index __attribute__((cleanup(name_index_free)))

/* The item of @list for @name, zeroed if it is new. @list has one for each name in @index. */
#define list_provide(list, index, name)                                                            \
	({                                                                                         \
		size_t number_ = name_index_add(index, name);                                      \
		number_ < (list)->count ? &(list)->item[number_] : list_append(list);              \
	})
