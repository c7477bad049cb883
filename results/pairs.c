#include "results/pairs.h"

#include <math.h>

#include "common/statistics.h"

/* With four hosts of which two are bad, only one pair in six is healthy. */
#define REFERENCE_QUANTILE 0.9

/* One slow pair has two hosts, and cannot tell them apart. */
#define FEWEST_SLOW_PAIRS 2
#define SHARE_OF_SLOW_PAIRS 0.75

enum direction { SENDS, RECEIVES, DIRECTIONS };

struct pair_counts {
	size_t slow[DIRECTIONS], all[DIRECTIONS];
};

SHAPE(pair_evidence, FIELD(pair_evidence, sweep), FIELD_ENUM(pair_evidence, status, status_names),
      FIELD(pair_evidence, flags, ALWAYS), FIELD_ENUM(pair_evidence, wire, wire_names),
      FIELD(pair_evidence, error));

size_t rounds_for(size_t hosts)
{
	return hosts - (hosts && hosts % 2 == 0);
}

/* An odd number of hosts stand in a circle, and the one left over meets whoever has no partner. */
size_t round_partner(size_t hosts, size_t round, size_t host)
{
	size_t circle = rounds_for(hosts);

	if (host == circle)
		return round;
	if (host == round)
		return circle < hosts ? circle : host;
	return (2 * round + circle - host) % MAX(circle, 1);
}

void rail_add(struct rail *rail, struct pair_result pair)
{
	*list_append(&rail->pairs) = pair;
}

void rail_drop_host(struct rail *rail, size_t host)
{
	size_t kept = 0;

	list_for_each(each, &rail->pairs) {
		if (each->from == host || each->to == host)
			pair_evidence_free(&each->evidence);
		else
			rail->pairs.item[kept++] = *each;
	}
	rail->pairs.count = kept;
}

static int by_hosts(const void *first, const void *second)
{
	const struct pair_result *a = first, *b = second;

	return a->from != b->from ? (a->from > b->from) - (a->from < b->from)
				  : (a->to > b->to) - (a->to < b->to);
}

static int by_hosts_and_rate(const void *first, const void *second)
{
	const struct pair_result *a = first, *b = second;
	int order = by_hosts(a, b);

	return order ? order : (a->rate < b->rate) - (a->rate > b->rate);
}

static void keep_the_best(struct rail *rail)
{
	size_t kept = 0;

	qsort(rail->pairs.item, rail->pairs.count, sizeof(*rail->pairs.item), by_hosts_and_rate);
	list_for_each(each, &rail->pairs) {
		if (kept && !by_hosts(each, &rail->pairs.item[kept - 1]))
			pair_evidence_free(&each->evidence);
		else
			rail->pairs.item[kept++] = *each;
	}
	rail->pairs.count = kept;
}

static void mark_the_slow(struct rail *rail, double tolerance)
{
	auto_free double *rates = must_calloc(rail->pairs.count, sizeof(double));
	size_t count = 0;

	list_for_each(each, &rail->pairs)
		if (each->rate > 0)
			rates[count++] = each->rate;
	sort_numbers(rates, count);
	rail->reference =
		count ? rates[(size_t)ceil(REFERENCE_QUANTILE * (double)(count - 1))] : NAN;
	list_for_each(each, &rail->pairs) {
		each->slow = !(each->rate >= (1 - tolerance) * rail->reference);
		each->explained = false;
	}
}

static size_t host_of(const struct pair_result *pair, enum direction direction)
{
	return direction == SENDS ? pair->from : pair->to;
}

static size_t slow_count(const struct pair_counts *counts, enum direction direction)
{
	size_t slow = counts->slow[direction];

	return slow >= FEWEST_SLOW_PAIRS &&
			       (double)slow >= SHARE_OF_SLOW_PAIRS * (double)counts->all[direction]
		       ? slow
		       : 0;
}

/* Takes the host's pairs in that direction out of the count, and returns their median. */
static double explain(struct rail *rail, size_t host, enum direction direction)
{
	auto_free double *rates = must_calloc(rail->pairs.count, sizeof(double));
	size_t count = 0;

	list_for_each(each, &rail->pairs) {
		if (each->explained || host_of(each, direction) != host)
			continue;
		each->explained = true;
		rates[count++] = each->rate;
	}
	return median_of(rates, count);
}

/* The host with most against it. What that explains no longer counts against its partners. */
static bool blame_one(struct rail *rail, size_t hosts)
{
	auto_free struct pair_counts *tally = must_calloc(hosts, sizeof(*tally));
	size_t worst = 0, most = 0;
	struct host_fault fault;

	list_for_each(each, &rail->pairs) {
		for (enum direction direction = 0; direction < DIRECTIONS && !each->explained;
		     direction++) {
			tally[host_of(each, direction)].all[direction]++;
			tally[host_of(each, direction)].slow[direction] += each->slow;
		}
	}
	for (size_t host = 0; host < hosts; host++) {
		size_t against =
			slow_count(&tally[host], SENDS) + slow_count(&tally[host], RECEIVES);

		worst = against > most ? host : worst;
		most = MAX(most, against);
	}
	if (!most)
		return false;
	fault = (struct host_fault){ worst, NAN, NAN };
	if (slow_count(&tally[worst], SENDS))
		fault.sends = explain(rail, worst, SENDS);
	if (slow_count(&tally[worst], RECEIVES))
		fault.receives = explain(rail, worst, RECEIVES);
	*list_append(&rail->faults) = fault;
	return true;
}

void rail_judge(struct rail *rail, size_t hosts, double tolerance)
{
	rail->faults.count = 0;
	rail->reference = NAN;
	if (!rail->pairs.count)
		return;
	keep_the_best(rail);
	mark_the_slow(rail, tolerance);
	/* If no pair works, no host stands out. */
	while (!isnan(rail->reference) && blame_one(rail, hosts))
		continue;
}

const struct pair_result *rail_find(const struct rail *rail, size_t from, size_t to)
{
	const struct pair_result key = { .from = from, .to = to };

	return rail->pairs.count
		       ? bsearch(&key, rail->pairs.item, rail->pairs.count, sizeof(key), by_hosts)
		       : NULL;
}

void rail_free(struct rail *rail)
{
	list_for_each(each, &rail->pairs)
		pair_evidence_free(&each->evidence);
	free(rail->pairs.item);
	free(rail->faults.item);
}
