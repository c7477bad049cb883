#include "fabric/reach.h"

#include "fabric/numbering.h"

struct leaf_hosts {
	unsigned int reached, lost;
};

static bool is_lost(const struct surveyed_host *host)
{
	return host->gone && host->unreachable;
}

static void count_hosts(const struct survey *survey, struct leaf_hosts *leaves)
{
	auto_numbering struct numbering seen = { 0 };

	list_for_each(path, &survey->paths) {
		for (enum path_side side = 0; side < PATH_SIDES; side++) {
			unsigned int host = survey->ports.item[path->port[side]].host;
			unsigned int leaf = path->leaf[side], known = seen.count;

			if (leaf == UNNUMBERED ||
			    numbering_add(&seen, key_of_pair(leaf, host)) < known)
				continue;
			leaves[leaf].lost += is_lost(&survey->hosts.item[host]);
			leaves[leaf].reached += !is_lost(&survey->hosts.item[host]);
		}
	}
}

static bool is_silent(const struct leaf_hosts *leaf)
{
	return leaf->lost > 1 && !leaf->reached;
}

/* One fault on this side is fewer than several on the other. */
static bool is_cut_off(const struct survey *survey, const struct leaf_hosts *leaves)
{
	size_t reached = 0, unreached_leaves = 0, most_on_a_leaf = 0;

	list_for_each(host, &survey->hosts)
		reached += !host->unreachable;
	for (size_t i = 0; i < survey->addresses.count; i++) {
		unreached_leaves += leaves[i].lost && !leaves[i].reached;
		most_on_a_leaf = MAX(most_on_a_leaf, leaves[i].reached);
	}
	if (reached == 1)
		return survey->hosts.count > 2;
	return most_on_a_leaf >= reached && unreached_leaves > 1;
}

struct reach reach_find(const struct survey *survey)
{
	auto_free struct leaf_hosts *leaves =
		must_calloc(survey->addresses.count + 1, sizeof(*leaves));
	struct reach reach = { .silent_leaf = must_calloc(survey->hosts.count + 1,
							  sizeof(*reach.silent_leaf)) };

	count_hosts(survey, leaves);
	reach.cut_off = is_cut_off(survey, leaves);
	for (size_t i = 0; i < survey->hosts.count; i++) {
		reach.silent_leaf[i] = UNNUMBERED;
		reach.only_unasked |=
			survey->hosts.item[i].unreachable && !survey->hosts.item[i].gone;
	}
	list_for_each(path, &survey->paths) {
		unsigned int leaf = path->leaf[SIDE_RECEIVER];

		if (leaf != UNNUMBERED && is_silent(&leaves[leaf]))
			reach.silent_leaf[survey->ports.item[path->port[SIDE_RECEIVER]].host] =
				leaf;
	}
	return reach;
}

void reach_free(struct reach *reach)
{
	free(reach->silent_leaf);
}
