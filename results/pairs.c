#include "results/pairs.h"

#include <math.h>

#include "common/statistics.h"

/* With four hosts of which two are bad, only one pairing in six is sound. */
#define REFERENCE_QUANTILE 0.9

/* One slow pairing has two hosts, and cannot tell them apart. */
#define FEWEST_WITNESSES 2
#define SHARE_OF_WITNESSES 0.75

enum direction { SENDS, RECEIVES, DIRECTIONS };

struct record {
	size_t slow[DIRECTIONS], all[DIRECTIONS];
};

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

void rail_add(struct rail *rail, struct pairing pairing)
{
	rail->pairings = must_resize(rail->pairings, rail->count + 1, sizeof(pairing));
	rail->pairings[rail->count++] = pairing;
}

void rail_drop_host(struct rail *rail, size_t host)
{
	size_t kept = 0;

	for (struct pairing *each = rail->pairings; each < rail->pairings + rail->count; each++) {
		if (each->from == host || each->to == host)
			json_unref(&each->about);
		else
			rail->pairings[kept++] = *each;
	}
	rail->count = kept;
}

static int by_hosts(const void *first, const void *second)
{
	const struct pairing *a = first, *b = second;

	return a->from != b->from ? (a->from > b->from) - (a->from < b->from)
				  : (a->to > b->to) - (a->to < b->to);
}

static int by_hosts_and_rate(const void *first, const void *second)
{
	const struct pairing *a = first, *b = second;
	int order = by_hosts(a, b);

	return order ? order : (a->rate < b->rate) - (a->rate > b->rate);
}

static void keep_the_best(struct rail *rail)
{
	size_t kept = 0;

	qsort(rail->pairings, rail->count, sizeof(*rail->pairings), by_hosts_and_rate);
	for (struct pairing *each = rail->pairings; each < rail->pairings + rail->count; each++) {
		if (kept && !by_hosts(each, &rail->pairings[kept - 1]))
			json_unref(&each->about);
		else
			rail->pairings[kept++] = *each;
	}
	rail->count = kept;
}

static void mark_the_slow(struct rail *rail, double tolerance)
{
	auto_free double *rates = must_calloc(rail->count, sizeof(double));
	size_t count = 0;

	for (size_t i = 0; i < rail->count; i++)
		if (rail->pairings[i].rate > 0)
			rates[count++] = rail->pairings[i].rate;
	sort_numbers(rates, count);
	rail->reference =
		count ? rates[(size_t)ceil(REFERENCE_QUANTILE * (double)(count - 1))] : NAN;
	for (struct pairing *each = rail->pairings; each < rail->pairings + rail->count; each++) {
		each->slow = !(each->rate >= (1 - tolerance) * rail->reference);
		each->explained = false;
	}
}

static size_t host_of(const struct pairing *pairing, enum direction direction)
{
	return direction == SENDS ? pairing->from : pairing->to;
}

static size_t witnesses(const struct record *record, enum direction direction)
{
	size_t slow = record->slow[direction];

	return slow >= FEWEST_WITNESSES &&
			       (double)slow >= SHARE_OF_WITNESSES * (double)record->all[direction]
		       ? slow
		       : 0;
}

/* Takes the host's pairings in that direction out of the reckoning, and returns their median. */
static double explain(struct rail *rail, size_t host, enum direction direction)
{
	auto_free double *rates = must_calloc(rail->count, sizeof(double));
	size_t count = 0;

	for (struct pairing *each = rail->pairings; each < rail->pairings + rail->count; each++) {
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
	auto_free struct record *records = must_calloc(hosts, sizeof(*records));
	size_t worst = 0, most = 0;
	struct culprit culprit;

	for (const struct pairing *each = rail->pairings; each < rail->pairings + rail->count;
	     each++) {
		for (enum direction direction = 0; direction < DIRECTIONS && !each->explained;
		     direction++) {
			records[host_of(each, direction)].all[direction]++;
			records[host_of(each, direction)].slow[direction] += each->slow;
		}
	}
	for (size_t host = 0; host < hosts; host++) {
		size_t against =
			witnesses(&records[host], SENDS) + witnesses(&records[host], RECEIVES);

		worst = against > most ? host : worst;
		most = MAX(most, against);
	}
	if (!most)
		return false;
	culprit = (struct culprit){ worst, NAN, NAN };
	if (witnesses(&records[worst], SENDS))
		culprit.sends = explain(rail, worst, SENDS);
	if (witnesses(&records[worst], RECEIVES))
		culprit.receives = explain(rail, worst, RECEIVES);
	rail->culprits = must_resize(rail->culprits, rail->culprit_count + 1, sizeof(culprit));
	rail->culprits[rail->culprit_count++] = culprit;
	return true;
}

void rail_judge(struct rail *rail, size_t hosts, double tolerance)
{
	rail->culprit_count = 0;
	rail->reference = NAN;
	if (!rail->count)
		return;
	keep_the_best(rail);
	mark_the_slow(rail, tolerance);
	/* If no pair works, no host stands out. */
	while (!isnan(rail->reference) && blame_one(rail, hosts))
		continue;
}

const struct pairing *rail_find(const struct rail *rail, size_t from, size_t to)
{
	const struct pairing key = { .from = from, .to = to };

	return rail->count ? bsearch(&key, rail->pairings, rail->count, sizeof(key), by_hosts)
			   : NULL;
}

void rail_free(struct rail *rail)
{
	for (size_t i = 0; i < rail->count; i++)
		json_unref(&rail->pairings[i].about);
	free(rail->pairings);
	free(rail->culprits);
}
