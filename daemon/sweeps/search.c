/*
 * What arrives at full load is the first guess. From there the steps widen until the answer lies
 * between two rates, and then halve that range.
 */
#include "daemon/sweeps/search.h"

#define PRECISION 1.01
#define FIRST_STRIDE 0.02
#define MOST_PROBES 40

/* A small loss may be a hiccup of the host, so one clean trial in three clears a rate. */
#define SMALL_LOSS 0.05
#define TRIES_PER_RATE 3

/* Below this share of what was first offered, or this rate, the link loses at any rate. */
#define LOWEST_SHARE 1e-4
#define LOWEST_RATE 100e3

void search_free(struct search *search)
{
	trial_free(&search->best);
	free(search->log.probes.item);
	*search = (struct search){ 0 };
}

void search_begin(struct search *search, uint64_t ceiling)
{
	search_free(search);
	*search = (struct search){ .begun = true, .rate = ceiling, .stride = FIRST_STRIDE };
}

static void make_result(struct search *search, struct trial *trial)
{
	bool found = search->best.counts;

	if (found) {
		trial_free(trial);
		struct_copy(trial, trial, &search->best);
	}
	measured_set(&trial->measures, MEASURE_LOSSFREE,
		     found ? trial_measure(trial, MEASURE_THROUGHPUT) : 0);
	trial->search = must_calloc(1, sizeof(*trial->search));
	*trial->search = search->log;
	trial->search->lossy_bps = search->lossy > 0 ? search->lossy : NAN;
	search->log = (struct search_log){ 0 };
	if (!found)
		trial_note(trial, CAUSE_ALWAYS_LOSSY, "Messages were lost at every rate tried.");
	else if (!search->lossy)
		trial_note(trial, CAUSE_NO_LOSS_FOUND,
			   "Nothing was lost at the highest rate offered, so the link may carry "
			   "more.");
}

static double next_rate(struct search *search)
{
	double stride = 1 + search->stride;

	search->stride *= 3;
	if (!search->clean)
		return search->lossy / stride;
	return fmin(search->clean * stride, sqrt(search->clean * search->lossy));
}

static void take_clean(struct search *search, const struct trial *trial)
{
	search->clean = search->rate ? (double)search->rate : trial_measure(trial, MEASURE_OFFERED);
	if (trial_measure(trial, MEASURE_THROUGHPUT) <
	    trial_measure(&search->best, MEASURE_THROUGHPUT))
		return;
	trial_free(&search->best);
	struct_copy(trial, &search->best, trial);
}

/* Returns false if there is no other rate to try. */
static bool choose_rate(struct search *search, const struct trial *trial)
{
	const struct trial_counts *counts = trial->counts;
	struct search_probe probe = { trial_measure(trial, MEASURE_OFFERED),
				      trial_measure(trial, MEASURE_THROUGHPUT),
				      counts->sent_messages, counts->lost_messages };
	bool first = !search->log.probes.count;
	double next, lowest;

	*list_append(&search->log.probes) = probe;
	if (!counts->lost_messages && counts->received_messages)
		take_clean(search, trial);
	else if (!first && trial_measure(trial, MEASURE_LOSS) < SMALL_LOSS &&
		 ++search->lossy_tries < TRIES_PER_RATE)
		return true;
	else
		search->lossy = first ? probe.offered_bps : (double)search->rate;
	search->lossy_tries = 0;
	next = first ? probe.throughput_bps : next_rate(search);
	lowest = LOWEST_SHARE * search->log.probes.item->offered_bps;
	if (search->lossy <= PRECISION * search->clean || !(next >= fmax(lowest, LOWEST_RATE)) ||
	    search->log.probes.count >= MOST_PROBES)
		return false;
	search->rate = (uint64_t)fmin(next, search->lossy / sqrt(PRECISION));
	return true;
}

bool search_take(struct search *search, struct trial *trial)
{
	if (!trial->error && choose_rate(search, trial)) {
		trial_free(trial);
		return false;
	}
	if (!trial->error)
		make_result(search, trial);
	search_free(search);
	return true;
}
