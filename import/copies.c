#include "import/copies.h"

#include <stdarg.h>
#include <stdio.h>

#include "plan/plan.h"

#define MOST_MARKS (3 * MAX_TRIALS)

uint64_t copies_new_source(struct import *import)
{
	return SOURCE_JSON + ++import->sources;
}

uint64_t copies_identify(uint64_t origin, const char *format, ...)
{
	char text[512];
	va_list arguments;
	int length;

	if (!origin)
		return 0;
	length = snprintf(text, sizeof(text), "%jx ", (uintmax_t)origin);
	va_start(arguments, format);
	vsnprintf(text + length, sizeof(text) - (size_t)length, format, arguments);
	va_end(arguments);
	return text_hash(text) | 1;
}

static bool is_copy(json_object *known, const struct mark *mark)
{
	char key[24];

	snprintf(key, sizeof(key), "%jx", (uintmax_t)mark->measurement);
	if (json_get(known, key))
		return json_get_u64(known, key) != mark->source;
	if (json_object_object_length(known) < MOST_MARKS)
		json_put_u64(known, key, mark->source);
	return false;
}

bool copies_check(struct import *import, const struct mark *marks, size_t count)
{
	bool copy = false;

	for (size_t i = 0; i < count; i++)
		if (marks[i].measurement)
			copy |= is_copy(import->marks, &marks[i]);
	import->has_copies |= copy;
	return copy;
}
