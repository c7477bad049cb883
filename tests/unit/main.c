/* unit-tests [--list | NAME] */
#include <stdio.h>

#include "tests/unit/unit.h"

#define MAX_TESTS 512

static struct CMUnitTest tests[MAX_TESTS];
static size_t test_count;

void unit_register(const char *name, CMUnitTestFunction test)
{
	tests[test_count++] = (struct CMUnitTest){ .name = name, .test_func = test };
}

uint64_t unit_random(uint64_t below)
{
	static uint64_t state = 1;

	state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (state >> 24) % below;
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
