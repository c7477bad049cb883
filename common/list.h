/* Arrays that grow. Each starts zeroed. */
#pragma once

#include <string.h>

#include "common/util.h"

#define LIST_OF(type)                                                                              \
	struct {                                                                                   \
		size_t count;                                                                      \
		type *item; /* NOLINT(bugprone-macro-parentheses) */                               \
	}

/* Yields the new item, zeroed. Pointers to the others may no longer hold. */
#define list_append(list)                                                                          \
	((list)->item = array_grow((list)->item, (list)->count, sizeof(*(list)->item)),            \
	 (typeof((list)->item))memset(&(list)->item[(list)->count++], 0, sizeof(*(list)->item)))

#define list_for_each(each, list)                                                                  \
	for (typeof(*(list)->item) *(each) = (list)->item;                                         \
	     (each) && (each) < (list)->item + (list)->count; (each)++)

/* Frees each item with @free_item, and leaves the list empty. */
#define list_release(list, free_item)                                                              \
	do {                                                                                       \
		list_for_each(item_, list)                                                         \
			free_item(item_);                                                          \
		free((list)->item);                                                                \
		(list)->item = NULL;                                                               \
		(list)->count = 0;                                                                 \
	} while (0)

/* Names with values, in the order in which they were added. */
struct pair {
	char *name, *value;
};

struct pairs {
	size_t count;
	struct pair *item;
};

/* Replaces the value that @name had. */
void pairs_set(struct pairs *pairs, const char *name, const char *value);

/* NULL if there is none. */
const char *pairs_get(const struct pairs *pairs, const char *name);

/* In the same order. */
bool pairs_equal(const struct pairs *a, const struct pairs *b);

void pairs_free(struct pairs *pairs);
