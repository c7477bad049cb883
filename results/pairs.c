#include "results/pairs.h"

#include <string.h>
#include <strings.h>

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

struct names peers_for(const char *host, const struct names *fleet, size_t most)
{
	auto_names struct names others = { 0 };
	struct names peers = { 0 };
	size_t next = 0, count;

	for (size_t i = 0; i < fleet->count; i++)
		if (strcasecmp(fleet->name[i], host) != 0)
			names_add(&others, fleet->name[i]);
	names_sort(&others);
	count = others.count;
	while (next < count && strverscmp(others.name[next], host) < 0)
		next++;
	for (size_t step = 0; step < count && peers.count < most; step++) {
		const size_t places[] = { next + count - 1 - step, next + step,
					  next + count / 2 + step };

		for (size_t i = 0; i < ARRAY_SIZE(places) && peers.count < most; i++)
			names_add_once(&peers, others.name[places[i] % count]);
	}
	return peers;
}
