#include "transports/windows.h"

#include <stdio.h>

#include "common/clock.h"
#include "common/statistics.h"

#define FEWEST_WINDOWS 3

void windows_begin(struct windows *windows, uint64_t length, uint64_t bytes)
{
	if (!windows->rate)
		windows->rate = must_reserve(MOST_WINDOWS, sizeof(*windows->rate));
	windows->length = length;
	windows->opened = clock_now();
	windows->bytes = bytes;
	windows->count = 0;
}

uint64_t windows_due(const struct windows *windows)
{
	return windows->length && windows->count < MOST_WINDOWS ? windows->opened + windows->length
								: NEVER;
}

/* A window that is closed late is that much longer, and its rate none the worse. */
void windows_sample(struct windows *windows, uint64_t bytes)
{
	uint64_t now = clock_now();

	if (now < windows_due(windows))
		return;
	windows->rate[windows->count++] =
		8 * (double)(bytes - windows->bytes) / clock_seconds(now - windows->opened);
	windows->opened = now;
	windows->bytes = bytes;
}

json_object *windows_end(struct windows *windows)
{
	static const int percents[] = { 1, 10, 50, 90, 99 };
	json_object *percentiles = windows->count < FEWEST_WINDOWS ? NULL : json_new_object();

	if (percentiles)
		sort_numbers(windows->rate, windows->count);
	for (size_t i = 0; percentiles && i < ARRAY_SIZE(percents); i++) {
		char name[32];

		snprintf(name, sizeof(name), "throughput_p%d_bps", percents[i]);
		json_put_double(percentiles, name,
				quantile_of(windows->rate, windows->count, percents[i] / 100.0));
	}
	windows->length = windows->count = 0;
	return percentiles;
}

void windows_free(struct windows *windows)
{
	free(windows->rate);
	*windows = (struct windows){ 0 };
}
