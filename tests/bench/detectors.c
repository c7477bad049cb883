/* Scores the detectors of paths on simulated traffic, and prints the tables. */
#include <math.h>
#include <stdio.h>

#include "common/statistics.h"
#include "common/units.h"
#include "tests/unit/simulated_path.h"

#define TRIES 101
#define LONGEST_WAIT (6 * 3600)
#define WEEKS 10

static const uint64_t rates[] = { 100000, MEGABIT, 10 * MEGABIT, GIGABIT };
static const double losses[] = { 0.0003, 0.001, 0.01, 0.1 };

static void print_seconds_to_detect(uint64_t rate, double loss)
{
	double seconds[TRIES];

	for (unsigned short i = 0; i < TRIES; i++) {
		struct simulated_path *path = simulated_path_create(rate, false, i);

		simulate(path, 60);
		path->weather.loss = loss;
		seconds[i] = simulate_until(path, INCIDENT_LOSS, true, LONGEST_WAIT);
		simulated_path_free(path);
	}
	sort_numbers(seconds, TRIES);
	printf(" %.0f (%.0f) |", quantile_of(seconds, TRIES, 0.5),
	       quantile_of(seconds, TRIES, 0.95));
}

static void score_detection(void)
{
	printf("Seconds to open a loss incident: median (95th percentile) of %d faults\n\n| Rate |",
	       TRIES);
	for (size_t j = 0; j < ARRAY_SIZE(losses); j++)
		printf(" %g%% |", 100 * losses[j]);
	printf("\n|---|---|---|---|---|\n");
	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		printf("| %s |", units_format(UNIT_RATE, rates[i]).text);
		for (size_t j = 0; j < ARRAY_SIZE(losses); j++)
			print_seconds_to_detect(rates[i], losses[j]);
		printf("\n");
	}
}

static unsigned int score_sound_weeks(uint64_t rate, bool reliable, bool stamped)
{
	struct simulated_path *path =
		simulated_path_create(rate, reliable, (unsigned short)(rate / 1000 + reliable));
	unsigned int count = 0;

	path->weather.unstamped = !stamped;
	for (int day = 0; day < 7 * WEEKS; day++)
		simulate_sound_day(path);
	printf("| %s | %s | %s |", units_format(UNIT_RATE, rate).text, reliable ? "yes" : "no",
	       stamped ? "yes" : "no");
	for (enum incident_kind kind = 0; kind < PATH_KINDS; kind++) {
		if (path->incidents[kind])
			printf(" %u %s", path->incidents[kind], incident_kind_names[kind]);
		count += path->incidents[kind];
	}
	printf("%s |\n", count ? "" : " 0");
	simulated_path_free(path);
	return count;
}

int main(void)
{
	unsigned int count = 0;

	score_detection();
	printf("\nIncidents of a sound path in %d weeks\n\n", WEEKS);
	printf("| Rate | Reliable | Timestamps | Incidents |\n|---|---|---|---|\n");
	for (size_t i = 0; i < ARRAY_SIZE(rates); i++)
		for (int reliable = 0; reliable < 2; reliable++)
			count += score_sound_weeks(rates[i], reliable, (i + reliable) % 2 == 0);
	printf("\n%u false incidents in %zu path-days\n", count, 2 * ARRAY_SIZE(rates) * 7 * WEEKS);
	return 0;
}
