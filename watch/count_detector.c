#include "watch/count_detector.h"

#include <math.h>

/* Natural logarithms of likelihood ratios. */
#define PROOF_OF_TROUBLE 16
#define PROOF_OF_END 10
#define AS_LIKELY 3

/*
 * One mishap takes a whole burst of packets, so the events of one interval are not independent. Its
 * counts are scaled down to what a slower path would have, and few events are credited. So it takes
 * several intervals, unless one has lost much.
 */
#define MOST_EXPECTED 0.1
#define MOST_CREDITED 2
#define LEAST_INTERVALS 3
#define OUTAGE_EVENTS 20
#define OUTAGE_SHARE 0.25

/* Trouble has ended when even a part of it would have shown, and after several of its own gaps. */
#define HIGHEST_EXPECTED 0.005
#define LEAST_HOLD (10 * SECOND)
#define GAPS_HELD 8

/* Of Poisson counts: that their own ratio is the true one, and not @background. */
static double likelihood(struct count_sums sums, double background)
{
	if (sums.credited <= sums.expected ||
	    sums.events < ABOVE_BACKGROUND * background * sums.total)
		return 0;
	return sums.credited * log(sums.credited / sums.expected) - (sums.credited - sums.expected);
}

static struct count_sums sums_since(const struct count_detector *detector, unsigned int index)
{
	const struct count_sums *before = &detector->start[index].before, *now = &detector->sums;

	return (struct count_sums){ now->events - before->events, now->total - before->total,
				    now->credited - before->credited,
				    now->expected - before->expected };
}

/* The earliest start that is about as likely as the likeliest; or the count, if none is proved. */
static unsigned int find_start(const struct count_detector *detector, double background)
{
	double each[COUNT_HISTORY], best = 0;
	unsigned int first = 0;

	for (unsigned int i = 0; i + LEAST_INTERVALS <= detector->count; i++) {
		each[i] = likelihood(sums_since(detector, i), background);
		best = fmax(best, each[i]);
	}
	if (best < PROOF_OF_TROUBLE)
		return detector->count;
	while (first + LEAST_INTERVALS < detector->count && each[first] < best - AS_LIKELY)
		first++;
	return first;
}

static void remember_start(struct count_detector *detector, uint64_t time)
{
	if (detector->count == COUNT_HISTORY)
		memmove(detector->start, detector->start + 1,
			--detector->count * sizeof(detector->start[0]));
	detector->start[detector->count++] = (struct possible_start){ time, detector->sums };
}

static void add(struct count_sums *sums, const struct counted *counted, double background)
{
	double expected = background * counted->total, scale = fmin(MOST_EXPECTED / expected, 1);

	sums->events += counted->events;
	sums->total += counted->total;
	sums->credited += fmin(scale * counted->events, MOST_CREDITED);
	sums->expected += scale * expected;
}

static bool is_telling(const struct counted *counted, double background)
{
	return counted->events > 2 * background * counted->total;
}

static bool is_outage(const struct counted *counted, double background)
{
	return counted->events >=
	       fmax(OUTAGE_EVENTS, (OUTAGE_SHARE + ABOVE_BACKGROUND * background) * counted->total);
}

static void suspect(struct count_detector *detector, const struct counted *counted,
		    double background)
{
	struct count_sums sums;
	unsigned int first;

	if (is_telling(counted, background))
		remember_start(detector, counted->from);
	add(&detector->sums, counted, background);
	if (!is_telling(counted, background))
		return;
	first = find_start(detector, background);
	if (first == detector->count && !is_outage(counted, background))
		return;
	first = MIN(first, detector->count - 1);
	sums = sums_since(detector, first);
	episode_open(&detector->episode,
		     &(struct episode_step){ detector->start[first].time, counted->to,
					     .size = { sums.events, sums.total } });
	detector->count -= first;
}

static uint64_t hold_of(const struct count_detector *detector)
{
	const struct finding *finding = &detector->episode.finding;
	uint64_t gap = finding_duration(finding) / MAX(detector->count, 1);

	return clamp_u64(GAPS_HELD * gap, LEAST_HOLD, REJOIN_WITHIN);
}

static void follow(struct count_detector *detector, const struct counted *counted,
		   double background)
{
	struct episode *episode = &detector->episode;
	double expected = fmax(fmin(episode->finding.value / 2, HIGHEST_EXPECTED),
			       ABOVE_BACKGROUND * background);
	struct episode_step step = {
		counted->from,
		counted->to,
		counted->events * log(expected / background) -
			counted->total * (expected - background),
		{ counted->events, counted->total },
	};

	detector->count += is_telling(counted, background);
	episode_follow(episode, &step, PROOF_OF_END, hold_of(detector));
	if (episode->finding.open)
		return;
	detector->count = 0;
	detector->sums = (struct count_sums){ 0 };
}

void count_detector_add(struct count_detector *detector, const struct counted *counted,
			double background)
{
	if (counted->total > 0)
		(detector->episode.finding.open ? follow : suspect)(detector, counted, background);
}
