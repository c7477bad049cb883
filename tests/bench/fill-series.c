/*
 * fill-series DIRECTORY PATHS HOURS: makes a store whose paths have had every measure until now.
 * The first has had an incident every four hours. Prints the bytes that the last hour took to
 * write.
 */
#include <stdio.h>
#include <string.h>

#include "tests/unit/simulated_recorder.h"

static uint64_t bytes_written(void)
{
	FILE *io = must(fopen("/proc/self/io", "r"));
	uint64_t bytes = 0;
	char line[80];

	while (fgets(line, sizeof(line), io))
		if (!strncmp(line, "wchar:", strlen("wchar:")))
			bytes = strtoull(line + strlen("wchar:"), NULL, 10);
	fclose(io);
	return bytes;
}

int main(int argc, char **argv)
{
	struct observation observations[PATH_MEASURES];
	struct simulated_recorder recorder;
	uint64_t hours, before = 0;

	if (argc != 4)
		return EXIT_FAILURE;
	for (size_t i = 0; i < PATH_MEASURES; i++)
		observations[i] = (struct observation){ 1.234e-5, 5.678e-4, 1250 };
	simulated_start(&recorder, argv[1], strtoul(argv[2], NULL, 10));
	hours = strtoul(argv[3], NULL, 10);
	recorder.now = clock_read(CLOCK_REALTIME) - hours * HOUR;
	for (uint64_t hour = 0; hour < hours; hour++) {
		if (hour % 4 == 3)
			simulated_incident(&recorder);
		before = bytes_written();
		simulated_run(&recorder, HOUR, observations);
	}
	printf("%ju\n", (uintmax_t)(bytes_written() - before));
	simulated_free(&recorder);
	return EXIT_SUCCESS;
}
