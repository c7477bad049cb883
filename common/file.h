/* Reading whole files. */
#pragma once

#include "common/error.h"
#include "common/text.h"

/* Replaces @content with the file. One of more than @limit bytes gives -EFBIG. */
int file_read(const char *path, size_t limit, struct text *content, struct error *error);

/* Likewise, for what is left of an open one. */
int file_read_open(int fd, const char *name, size_t limit, struct text *content,
		   struct error *error);

/*
 * Reads a one-line attribute, as in sysfs, and trims it. Returns false if it is missing,
 * unreadable or empty.
 */
bool file_read_attribute(char *value, size_t size, const char *format, ...) printf_like(3, 4);

/* The number that an attribute starts with, or @fallback. */
long long file_read_number(long long fallback, const char *format, ...) printf_like(2, 3);

bool file_exists(const char *format, ...) printf_like(1, 2);

/* Starts zeroed. */
struct names {
	size_t count;
	char **name;
};

/* The entries of a folder that match a glob, in natural order; none if it cannot be read. */
struct names file_list(const char *pattern, const char *format, ...) printf_like(2, 3);
void names_add(struct names *names, const char *name);
void names_addf(struct names *names, const char *format, ...) printf_like(2, 3);
void names_sort(struct names *names); /* in natural order */
void names_swap(struct names *a, struct names *b);
void names_free(struct names *names);

/* Where @name is, in whatever letter case; the count if nowhere. */
size_t names_find(const struct names *names, const char *name);

/* Adds @name unless that finds it, and returns whether it did. */
bool names_add_once(struct names *names, const char *name);

#define auto_names __attribute__((cleanup(names_free)))
