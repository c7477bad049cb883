#include "common/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/units.h"

int file_read_open(int fd, const char *name, size_t limit, struct text *content,
		   struct error *error)
{
	char chunk[16 * KIB];
	ssize_t length;

	text_clear(content);
	text_add(content, "");
	while ((length = read(fd, chunk, sizeof(chunk))) > 0) {
		if (content->length + (size_t)length > limit)
			return error_set(error, EFBIG, "%s is larger than the limit of %siB", name,
					 units_format(UNIT_BYTES, limit).text);
		text_add_bytes(content, chunk, (size_t)length);
	}
	return length < 0 ? error_from_errno(error, "cannot read %s", name) : 0;
}

int file_read(const char *path, size_t limit, struct text *content, struct error *error)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	return fd < 0 ? error_from_errno(error, "cannot open %s", path)
		      : file_read_open(fd, path, limit, content, error);
}

/* Not on the stack, of which a shared worker has one for each end. */
static printf_like(1, 0) char *format_path(const char *format, va_list arguments)
{
	char *path;

	return must(vasprintf(&path, format, arguments) < 0 ? NULL : path);
}

static printf_like(3, 0) bool read_attribute(char *value, size_t size, const char *format,
					     va_list arguments)
{
	auto_free char *path = format_path(format, arguments);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	ssize_t length = fd < 0 ? 0 : read(fd, value, size - 1);
	const char *trimmed;

	value[MAX(length, 0)] = '\0';
	trimmed = text_trim(value);
	memmove(value, trimmed, strlen(trimmed) + 1);
	return *value;
}

bool file_read_attribute(char *value, size_t size, const char *format, ...)
{
	va_list arguments;
	bool found;

	va_start(arguments, format);
	found = read_attribute(value, size, format, arguments);
	va_end(arguments);
	return found;
}

long long file_read_number(long long fallback, const char *format, ...)
{
	va_list arguments;
	char value[64], *end;
	long long number;

	va_start(arguments, format);
	read_attribute(value, sizeof(value), format, arguments);
	va_end(arguments);
	number = strtoll(value, &end, 10);
	return end == value ? fallback : number;
}

bool file_exists(const char *format, ...)
{
	auto_free char *path = NULL;
	va_list arguments;

	va_start(arguments, format);
	path = format_path(format, arguments);
	va_end(arguments);
	return !access(path, F_OK);
}

static int in_natural_order(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

void names_sort(struct names *names)
{
	if (names->count)
		qsort(names->name, names->count, sizeof(char *), in_natural_order);
}

struct names file_list(const char *pattern, const char *format, ...)
{
	struct names names = { 0 };
	const struct dirent *entry;
	auto_free char *path = NULL;
	va_list arguments;
	DIR *folder;

	va_start(arguments, format);
	path = format_path(format, arguments);
	va_end(arguments);
	folder = opendir(path);
	if (!folder)
		return names;
	while ((entry = readdir(folder)))
		if (!fnmatch(pattern, entry->d_name, FNM_PERIOD))
			names_add(&names, entry->d_name);
	closedir(folder);
	names_sort(&names);
	return names;
}

void names_free(struct names *names)
{
	while (names->count)
		free(names->name[--names->count]);
	free(names->name);
	names->name = NULL;
}

static void append_name(struct names *names, char *name)
{
	names->name = array_grow(names->name, names->count, sizeof(char *));
	names->name[names->count++] = must(name);
}

void names_add(struct names *names, const char *name)
{
	append_name(names, strdup(name));
}

void names_addf(struct names *names, const char *format, ...)
{
	va_list arguments;
	char *name;

	va_start(arguments, format);
	if (vasprintf(&name, format, arguments) < 0)
		name = NULL;
	va_end(arguments);
	append_name(names, name);
}

void names_swap(struct names *a, struct names *b)
{
	struct names first = *a;

	*a = *b;
	*b = first;
}

size_t names_find(const struct names *names, const char *name)
{
	size_t index = 0;

	while (index < names->count && strcasecmp(names->name[index], name) != 0)
		index++;
	return index;
}

bool names_add_once(struct names *names, const char *name)
{
	if (names_find(names, name) < names->count)
		return false;
	names_add(names, name);
	return true;
}
