/*
 * A peer that is D places on in the list changes for D hosts when one comes or goes, so only the
 * near peer is found by its place. The far ones follow this host on a ring of the hashes of names,
 * where a change moves only its neighbours' paths.
 */
#include "config/spread.h"

#include "common/text.h"

/* The least distance at which two hosts of one leaf reach two other leaves. */
#define NEAR 3

static size_t closest_not_taken(const uint64_t *distance, const bool *taken, size_t count)
{
	size_t closest = count;

	for (size_t i = 0; i < count; i++)
		if (!taken[i] && (closest == count || distance[i] < distance[closest]))
			closest = i;
	return closest;
}

void spread_peers(const struct names *hosts, size_t own, size_t count, struct names *peers)
{
	auto_free uint64_t *distance = must_calloc(hosts->count, sizeof(*distance));
	auto_free bool *taken = must_calloc(hosts->count, sizeof(*taken));
	uint64_t origin = text_hash(hosts->name[own]);

	for (size_t i = 0; i < hosts->count; i++)
		distance[i] = text_hash(hosts->name[i]) - origin;
	if (count > 1 && hosts->count > NEAR)
		distance[(own + NEAR) % hosts->count] = 0;
	taken[own] = true;
	for (size_t i = 0; i < MIN(count, hosts->count - 1); i++) {
		size_t peer = closest_not_taken(distance, taken, hosts->count);

		taken[peer] = true;
		names_add(peers, hosts->name[peer]);
	}
}
