/* The evidence of all hosts in flat tables, with a number for each name. It borrows the strings. */
#pragma once

#include <limits.h>

#include "fabric/evidence.h"

/* In place of a number: a hop that does not answer, for one. */
#define UNNUMBERED UINT_MAX

enum path_side { SIDE_SENDER, SIDE_RECEIVER, PATH_SIDES };

struct surveyed_host {
	const char *name;
	bool up, unreachable;
	bool gone; /* it does not answer, and no peer reaches it */
};

struct surveyed_port {
	unsigned int host;
	const char *device; /* may be NULL */
	bool link_down;
	double down_ago; /* since the last of its paths went down; NAN if none has */
};

struct surveyed_path {
	const struct path_evidence *evidence;
	unsigned int port[PATH_SIDES];
	unsigned int end[PATH_SIDES];  /* a port has an end for each of its addresses */
	unsigned int leaf[PATH_SIDES]; /* the one switch of each end, or UNNUMBERED */
	unsigned int longest_route;
	bool out_of_service; /* for a known cause, so that its counts accuse nothing else */
};

struct surveyed_flow {
	const struct flow_evidence *evidence;
	unsigned int path, flows;
	unsigned int first_hop, hop_count;
	bool reached;  /* over at least one hop */
	bool complete; /* and every one answers */
};

struct surveyed_address {
	const char *text;
	unsigned int node; /* the number of the first address of its switch */
};

struct survey {
	LIST_OF(struct surveyed_host) hosts;
	LIST_OF(struct surveyed_port) ports;
	LIST_OF(struct surveyed_path) paths;
	LIST_OF(struct surveyed_flow) flows;
	LIST_OF(struct surveyed_address) addresses;
	LIST_OF(unsigned int) hops; /* addresses */
	unsigned int end_count;
};

/* Each address is a switch of its own, and no end has a leaf, until survey_find_aliases(). */
void survey_take(struct survey *survey, const fleet_evidence *hosts);
void survey_free(struct survey *survey);

static inline const unsigned int *hops_of(const struct survey *survey,
					  const struct surveyed_flow *flow)
{
	return flow->hop_count ? &survey->hops.item[flow->first_hop] : NULL;
}

static inline const struct surveyed_path *path_of(const struct survey *survey, unsigned int flow)
{
	return &survey->paths.item[survey->flows.item[flow].path];
}

/* The side of @path that is at @port, or PATH_SIDES. */
static inline enum path_side side_at(const struct surveyed_path *path, unsigned int port)
{
	enum path_side side = 0;

	while (side < PATH_SIDES && path->port[side] != port)
		side++;
	return side;
}

static inline struct surveyed_host *host_at(const struct survey *survey,
					    const struct surveyed_path *path, enum path_side side)
{
	return &survey->hosts.item[survey->ports.item[path->port[side]].host];
}

/* What another host has sent may be anything. NAN gives @otherwise. */
double number_within(double value, double low, double high, double otherwise);

/* An age in seconds, likewise. */
double age_within(double age, double otherwise);
