/* unit-tests [--list | NAME] */
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "tests/unit/unit.h"

#define MAX_TESTS 512

static struct CMUnitTest tests[MAX_TESTS];
static size_t test_count;

static uint64_t random_state;

/* A test draws the same numbers whichever ran before it. */
static int reseed(void **state)
{
	random_state = 1;
	return 0;
}

void unit_register(const char *name, CMUnitTestFunction test)
{
	tests[test_count++] =
		(struct CMUnitTest){ .name = name, .test_func = test, .setup_func = reseed };
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

static void remove_folder(void)
{
	nftw(unit_folder(), remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *unit_folder(void)
{
	static char folder[] = "/tmp/warmwire-unit-XXXXXX";

	if (strstr(folder, "XXXXXX")) {
		assert_non_null(mkdtemp(folder));
		atexit(remove_folder);
	}
	return folder;
}

void unit_write(const char *root, const char *content, const char *format, ...)
{
	char path[PATH_MAX];
	int length = snprintf(path, sizeof(path), "%s/", root);
	va_list arguments;
	FILE *file;

	va_start(arguments, format);
	vsnprintf(path + length, sizeof(path) - (size_t)length, format, arguments);
	va_end(arguments);
	for (char *slash = path + length; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	file = fopen(path, "w");
	assert_non_null(file);
	fputs(content, file);
	fclose(file);
}

uint64_t unit_random(uint64_t below)
{
	random_state = random_state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (random_state >> 24) % below;
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "--list")) {
		for (size_t i = 0; i < test_count; i++)
			puts(tests[i].name);
		return 0;
	}
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return _cmocka_run_group_tests("unit", tests, test_count, NULL, NULL) != 0;
}
