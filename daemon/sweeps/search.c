/*
 * What arrives at full load is the first guess. From there the steps widen until the answer lies
 * between two rates, and then halve that range.
 */
#include "daemon/sweeps/search.h"

#include <math.h>

#include "results/causes.h"
#include "results/old/sample.h"

#define PRECISION 1.01
#define FIRST_STRIDE 0.02
#define MOST_PROBES 40

/* A small loss may be a hiccup of the host, so one clean trial in three clears a rate. */
#define SMALL_LOSS 0.05
#define STRIKES 3

/* Below this share of what was first offered, or this rate, the link loses at any rate. */
#define LOWEST_SHARE 1e-4
#define LOWEST_RATE 100e3

void search_free(struct search *search)
{
	json_unref(&search->best);
	json_unref(&search->probes);
}

void search_begin(struct search *search, uint64_t ceiling)
{
	search_free(search);
	*search = (struct search){ .rate = ceiling, .stride = FIRST_STRIDE };
	search->probes = json_new_array();
}

static void note_probe(struct search *search, json_object *record)
{
	json_object *probe = json_append(search->probes, json_new_object());

	json_copy(probe, json_get(record, "measures"), "offered_bps");
	json_copy(probe, json_get(record, "measures"), "throughput_bps");
	json_copy(probe, record, "sent_messages");
	json_copy(probe, record, "lost_messages");
}

static json_object *result(struct search *search, json_object *last)
{
	json_object *record = json_object_get(search->best ? search->best : last);
	json_object *account = json_put(record, "search", json_new_object());

	json_put_double(json_get(record, "measures"), "lossfree_bps",
			search->best ? measure_in(record, "throughput_bps") : 0);
	json_put_double(account, "lossy_bps", search->lossy > 0 ? search->lossy : NAN);
	json_put(account, "probes", json_object_get(search->probes));
	if (!search->best)
		note_add(record, cause_name(CAUSE_ALWAYS_LOSSY),
			 "Messages were lost at every rate tried.");
	else if (!search->lossy)
		note_add(record, cause_name(CAUSE_NO_LOSS_FOUND),
			 "Nothing was lost at the highest rate offered, so the link may carry "
			 "more.");
	return record;
}

static double next_rate(struct search *search)
{
	double stride = 1 + search->stride;

	search->stride *= 3;
	if (!search->clean)
		return search->lossy / stride;
	return fmin(search->clean * stride, sqrt(search->clean * search->lossy));
}

static void take_clean(struct search *search, json_object *record)
{
	search->clean = search->rate ? (double)search->rate : measure_in(record, "offered_bps");
	if (search->best &&
	    measure_in(record, "throughput_bps") < measure_in(search->best, "throughput_bps"))
		return;
	json_unref(&search->best);
	search->best = json_object_get(record);
}

json_object *search_take(struct search *search, json_object *record)
{
	auto_json json_object *last = record;
	bool first = !json_length(search->probes);
	double offered = measure_in(record, "offered_bps"), next, lowest;

	if (json_get(record, "error"))
		return json_object_get(record);
	note_probe(search, record);
	if (!json_get_u64(record, "lost_messages") && json_get_u64(record, "received_messages"))
		take_clean(search, record);
	else if (!first && measure_in(record, "loss_ratio") < SMALL_LOSS &&
		 ++search->strikes < STRIKES)
		return NULL;
	else
		search->lossy = first ? offered : (double)search->rate;
	search->strikes = 0;
	next = first ? measure_in(record, "throughput_bps") : next_rate(search);
	lowest = LOWEST_SHARE * json_get_double(json_at(search->probes, 0), "offered_bps");
	if (search->lossy <= PRECISION * search->clean || !(next >= fmax(lowest, LOWEST_RATE)) ||
	    json_length(search->probes) >= MOST_PROBES)
		return result(search, record);
	search->rate = (uint64_t)fmin(next, search->lossy / sqrt(PRECISION));
	return NULL;
}
