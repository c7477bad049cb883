/* Two results of "pairs" or "accept": what has got worse, grouped by what has changed. No I/O. */
#pragma once

#include "results/pair_changes.h"

/* The median figures of the pairs that are worse. */
struct worsening {
	enum aspect aspect;
	enum role role;       /* of the host in those pairs; ROLE_COUNT for both, or for a pair */
	double before, after; /* NAN for delivery */
	uint64_t pairs;
};

struct worsenings {
	size_t count;
	struct worsening *item;
};

enum host_outcome {
	HOST_NOT_COMPARED, /* too few of its pairs can tell */
	HOST_UNHARMED,
	HOST_WORSE,
	HOST_MISSING, /* it was measured before, was to be measured again, and was not */
	HOST_OUTCOMES
};

/* On one rail. */
struct compared_host {
	char *host;
	enum host_outcome outcome;
	char *error;   /* why it is missing */
	bool recorded; /* both results have facts of it */
	struct host_changes changes;
	struct worsenings worse;
};

struct compared_hosts {
	size_t count;
	struct compared_host *item;
};

/* One fact that has come to one value on some hosts. */
struct fleet_change {
	struct host_change change; /* with no value before, if they had several */
	bool had_several;
	uint64_t hosts, worse, unharmed;
};

struct fleet_changes {
	size_t count;
	struct fleet_change *item;
};

enum group_cause {
	GROUP_NOT_RECORDED, /* a result lacks the facts of these hosts */
	GROUP_UNCHANGED,
	GROUP_SHARED,    /* unharmed hosts have each of their changes too */
	GROUP_UNDECIDED, /* between changes that all of them have, and no unharmed host */
	GROUP_BLAMED,    /* on the only such change */
	GROUP_CAUSES
};

struct worse_group {
	enum group_cause cause;
	struct names hosts;
	struct fleet_changes changes; /* those that the cause speaks of */
	struct worsenings worse;      /* the medians of its hosts' */
};

struct worse_groups {
	size_t count;
	struct worse_group *item;
};

/* One that no host explains. */
struct worse_pair {
	char *from, *to;
	bool confirmed; /* by a second trial, or by more such pairs than chance would make */
	struct worsenings worse;
};

struct compared_rail {
	char *path, *variant;
	uint64_t pairs_compared, pairs_not_compared; /* of those that either result has */
	uint64_t hosts_unharmed;
	struct worse_groups groups;
	LIST_OF(struct worse_pair) pairs;
	struct fleet_changes changes; /* all of them, those of most worse hosts first */
	struct compared_hosts hosts;
};

struct mesh_comparison {
	char *before, *after; /* ids */
	bool worse;           /* a host is worse or missing, or a pair is and that is confirmed */
	bool judged;          /* some host is known to be unharmed, or something to be worse */
	struct host_changes labels;
	LIST_OF(struct compared_rail) rails;
};

extern const char *const aspect_names[ASPECTS], *const host_outcome_names[HOST_OUTCOMES],
							*const group_cause_names[GROUP_CAUSES];

DECLARE_SHAPE(fleet_change);
DECLARE_SHAPE(mesh_comparison);

/* Fails if they are not alike enough to be compared. @tolerance is 0 for the default thresholds. */
int mesh_compare(const struct mesh_result *before, const struct mesh_result *after,
		 double tolerance, struct mesh_comparison *comparison, struct error *error);

/* For the files of this comparison. */

/* Makes a rail's changes and groups of its hosts. */
void group_by_change(struct compared_rail *rail);

/* Adds one for @parts, with the medians of their figures and the sum of their pairs. */
void worsenings_add_median(struct worsenings *worse, const struct worsenings *parts);
