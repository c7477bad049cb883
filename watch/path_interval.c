#include "watch/path_interval.h"

#include <math.h>

static void add(struct delay_summary *summary, uint64_t delay)
{
	double seconds = clock_seconds(delay);

	summary->longest = fmax(summary->longest, seconds);
	summary->mean = summary->count ? summary->mean : seconds;
	summary->mean += (seconds - summary->mean) / ++summary->count;
}

struct round_trip_summary round_trips_summarise(const struct path_interval *interval)
{
	const struct delay_summary none = { NAN, NAN, 0 };
	struct round_trip_summary summary = { none, none, none };

	for (unsigned int i = 0; i < interval->echoes; i++) {
		const struct round_trip *echo = &interval->echo[i];

		add(&summary.total, echo->total);
		if (!echo->network)
			continue;
		add(&summary.network, echo->network);
		add(&summary.hosts, echo->total - MIN(echo->network, echo->total));
	}
	return summary;
}

void counted_merge(struct counted *total, const struct counted *part)
{
	if (!part->to)
		return;
	*total = (struct counted){ total->to ? total->from : part->from, part->to,
				   total->events + part->events, total->total + part->total };
}

double counted_gather(struct counted *block, const struct counted *part, bool troubled)
{
	double ratio;

	counted_merge(block, part);
	ratio = block->events / block->total;
	if (!troubled && block->to - block->from < LEARNING_BLOCK)
		return NAN;
	*block = (struct counted){ 0 };
	return troubled ? NAN : ratio;
}
