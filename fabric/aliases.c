/*
 * A switch answers a probe from its loopback, or from the interface by which the probe came in.
 * One that has two addresses is of the second kind, so each address has one neighbour before it,
 * and all the hops that are seen there are one switch. A host's first hop and the last hops before
 * it are its leaf, which starts that argument; it then runs back along the routes. A switch that
 * answers from its loopback never gets a second address, so the hops before it stay apart.
 */
#include "fabric/aliases.h"

/* Each pass goes at least one hop further back. */
#define MOST_PASSES 8

struct alias {
	unsigned int parent, size; /* disjoint sets */
	unsigned int before;       /* any hop that is seen before it */
	bool first, later;         /* where in routes it is seen */
	bool shared;               /* by several switches, as an anycast gateway is */
};

struct end_hops {
	unsigned int first, leaf;
	bool multihomed;
};

static unsigned int root_of(struct alias *aliases, unsigned int address)
{
	while (aliases[address].parent != address)
		address = aliases[address].parent = aliases[aliases[address].parent].parent;
	return address;
}

/* No interface faces both hosts and switches, so an address that does is a loopback's. */
static bool stands_alone(const struct alias *alias)
{
	return alias->shared || (alias->first && alias->later);
}

/* Makes @address one switch with *@known, or else the known one. Returns whether that is news. */
static bool join(struct alias *aliases, unsigned int *known, unsigned int address)
{
	unsigned int a, b;

	if (address == UNNUMBERED || stands_alone(&aliases[address]))
		return false;
	if (*known == UNNUMBERED)
		*known = address;
	a = root_of(aliases, *known);
	b = root_of(aliases, address);
	if (a == b)
		return false;
	aliases[MAX(a, b)].parent = MIN(a, b);
	aliases[MIN(a, b)].size += aliases[MAX(a, b)].size;
	return true;
}

static void note_positions(const struct survey *survey, struct alias *aliases,
			   struct end_hops *ends)
{
	list_for_each(flow, &survey->flows) {
		struct end_hops *end = &ends[survey->paths.item[flow->path].end[SIDE_SENDER]];

		for (size_t i = 0; i < flow->hop_count; i++) {
			unsigned int hop = hops_of(survey, flow)[i];

			if (hop == UNNUMBERED)
				continue;
			aliases[hop].first |= !i;
			aliases[hop].later |= i > 0;
			if (!i) {
				end->multihomed |= end->first != UNNUMBERED && end->first != hop;
				end->first = hop;
			}
		}
	}
}

static void find_shared_gateways(const struct survey *survey, struct alias *aliases,
				 const struct end_hops *ends)
{
	list_for_each(flow, &survey->flows) {
		unsigned int far = ends[survey->paths.item[flow->path].end[SIDE_RECEIVER]].first;

		if (flow->hop_count > 1 && far != UNNUMBERED && far == hops_of(survey, flow)[0])
			aliases[far].shared = true;
	}
}

static void join_leaves(const struct survey *survey, struct alias *aliases, struct end_hops *ends)
{
	list_for_each(flow, &survey->flows) {
		struct end_hops *end = &ends[survey->paths.item[flow->path].end[SIDE_RECEIVER]];

		if (!flow->reached || end->multihomed)
			continue;
		join(aliases, &end->leaf, end->first);
		join(aliases, &end->leaf, hops_of(survey, flow)[flow->hop_count - 1]);
	}
}

static bool join_hops_before(const struct survey *survey, struct alias *aliases)
{
	bool joined = false;

	list_for_each(flow, &survey->flows) {
		const unsigned int *hops = hops_of(survey, flow);

		for (size_t i = flow->hop_count; i-- > 1;)
			if (hops[i] != UNNUMBERED && aliases[root_of(aliases, hops[i])].size > 1)
				joined |= join(aliases, &aliases[hops[i]].before, hops[i - 1]);
	}
	return joined;
}

static unsigned int leaf_of(struct alias *aliases, const struct end_hops *end)
{
	unsigned int hop = end->first != UNNUMBERED ? end->first : end->leaf;

	if (end->multihomed || hop == UNNUMBERED || aliases[hop].shared)
		return UNNUMBERED;
	return root_of(aliases, hop);
}

void survey_find_aliases(struct survey *survey)
{
	auto_free struct alias *aliases =
		must_calloc(survey->addresses.count + 1, sizeof(*aliases));
	auto_free struct end_hops *ends = must_calloc(survey->end_count + 1, sizeof(*ends));

	for (unsigned int i = 0; i < survey->addresses.count; i++)
		aliases[i] = (struct alias){ .parent = i, .size = 1, .before = UNNUMBERED };
	for (unsigned int i = 0; i < survey->end_count; i++)
		ends[i] = (struct end_hops){ .first = UNNUMBERED, .leaf = UNNUMBERED };
	note_positions(survey, aliases, ends);
	find_shared_gateways(survey, aliases, ends);
	join_leaves(survey, aliases, ends);
	for (int pass = 0; pass < MOST_PASSES; pass++)
		if (!join_hops_before(survey, aliases))
			break;
	for (unsigned int i = 0; i < survey->addresses.count; i++)
		survey->addresses.item[i].node = root_of(aliases, i);
	list_for_each(path, &survey->paths)
		for (enum path_side side = 0; side < PATH_SIDES; side++)
			path->leaf[side] = leaf_of(aliases, &ends[path->end[side]]);
}
