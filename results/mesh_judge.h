/*
 * Who is to blame for a rail's bad pairs. A host's cable lies on every flow of all its pairs, so
 * one good pair clears the host, and only bad pairs with hosts that are sound otherwise convict it.
 */
#pragma once

#include "results/limits.h"
#include "results/mesh_grade.h"

#define NO_HOST SIZE_MAX

/* One bad pair has two hosts, and cannot tell them apart. */
#define FEWEST_WITNESSES 2

struct mesh_terms {
	struct limits limits;
	double tolerance;        /* how much less than others is slow */
	size_t subject;          /* the host to accept, or NO_HOST */
	bool spared[ROLE_COUNT]; /* it is not measured as sender, or as receiver */
};

/* What the pairs from one host, or those to it, say in one check. */
struct side {
	unsigned int measured, graded, sound, good, marginal, beyond, bad, disturbed, uneven;
	unsigned int recovered, other_settings;
	bool rechecked, has_bad_routes;
	struct best_flows best;
	struct losses all, pool; /* the latter without what is plainly another's fault */

	/* Of those whose other host is sound with someone. */
	unsigned int witnesses, against, confirmed, lapses;

	/*
	 * Packets of its sound pairs, and the fewest of a pair whose loss neither the other host
	 * nor some routes explain. That may be a cable's, which loses in bursts.
	 */
	double sound_packets, unexplained_packets;
	bool too_brief; /* its sound pairs may have fallen between two bursts */

	bool was_bad;     /* with nearly all its peers, and is no longer */
	bool wrong_bytes; /* with a host that is sound with someone */
	bool cleared, convicted;
};

/* A fault came and went, and no one peer explains that. */
static inline bool side_has_lapsed(const struct side *side)
{
	return side->lapses && side->lapses >= MIN(FEWEST_WITNESSES, side->measured);
}

static inline bool side_is_open(const struct side *side)
{
	return !side->cleared && !side->convicted;
}

struct host_sides {
	struct side side[ROLE_COUNT][PAIR_CHECKS];
};

/* It holds until pairs are added or dropped. */
struct judged_rail {
	struct mesh_result *result;
	const struct mesh_terms *terms;
	size_t index;
	struct mesh_pairs pairs;       /* a part of the result's */
	const struct mesh_pair *usual; /* one with the settings that most have; or NULL */
	struct host_sides *hosts;
};

/* Of a result that has been gathered. Sets the rail's bounds, and its pairs' grades and blame. */
struct judged_rail rail_judge(struct mesh_result *result, const struct mesh_terms *terms,
			      size_t rail);
void judged_rail_free(struct judged_rail *rail);

#define auto_judged_rail __attribute__((cleanup(judged_rail_free)))

static inline const struct bound *rail_bound(const struct judged_rail *rail, enum check_id id)
{
	return &rail->result->rails.item[rail->index].bound[id];
}

static inline struct side *side_of(const struct judged_rail *rail, const struct mesh_pair *pair,
				   enum role role, enum check_id id)
{
	return &rail->hosts[pair->host[role]].side[role][id];
}

static inline bool pair_has_host(const struct mesh_pair *pair, size_t host)
{
	return pair->host[ROLE_TX] == host || pair->host[ROLE_RX] == host;
}

/* Of one of a port's checks. Its role and its names are left to the caller. */
struct host_check port_check(const struct judged_rail *rail, size_t host, enum check_id id);

/* Fills in the checks, the faults, what is left unexplained, and the outcome. Only once. */
void mesh_conclude(struct mesh_result *result, const struct mesh_terms *terms);
