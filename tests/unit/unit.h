/* What the unit tests share. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "common/clock.h"
#include "common/error.h"

void unit_register(const char *name, CMUnitTestFunction test);

/* Defines a test, and adds it to those that are run. */
#define TEST(name)                                                                                 \
	static void name(void **state);                                                            \
	static __attribute__((constructor)) void register_##name(void)                             \
	{                                                                                          \
		unit_register(#name, name);                                                        \
	}                                                                                          \
	static void name(void **state)

#define assert_contains(text, part)                                                                \
	do {                                                                                       \
		if (!strstr(text, part))                                                           \
			fail_msg("'%s' lacks '%s'", text, part);                                   \
	} while (0)

#define assert_near(value, expected, tolerance)                                                    \
	do {                                                                                       \
		if (!(fabs((double)(value) - (double)(expected)) <= (tolerance)))                  \
			fail_msg("%.12g is not %.12g", (double)(value), (double)(expected));       \
	} while (0)

/* A scratch folder, which is removed at exit. */
const char *unit_folder(void);

/* Writes @content to a file below @root, and makes the folders on the way. */
void unit_write(const char *root, const char *content, const char *format, ...) printf_like(3, 4);

/* Repeatable, so that a failure can be run again. */
uint64_t unit_random(uint64_t below);
