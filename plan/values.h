/* The values that a sweep request gives one setting: one, a list, a ladder, or a mix of them. */
#pragma once

#include "common/settings.h"
#include "results/sweep.h"

/* Starts zeroed. Keeps the order given, without repeats. */
struct values {
	size_t count;
	uint64_t *value;
};

int values_from_json(struct values *values, const struct setting *setting, json_object *given,
		     struct error *error);
void values_free(struct values *values);

/*
 * Calls @take with the text of each item of @given: a string, number or boolean, or an array of
 * those. A string may hold several items with commas between them.
 */
int items_for_each(json_object *given, int (*take)(char *item, void *context, struct error *error),
		   void *context, struct error *error);

/* The text of a string, number or boolean. */
int scalar_text(json_object *given, const char **text, struct error *error);
