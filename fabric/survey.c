#include "fabric/survey.h"

#include <ctype.h>
#include <math.h>

#include "common/hostlist.h"
#include "common/tally.h"
#include "common/text.h"
#include "fabric/numbering.h"

/* What lies beyond these is left out. */
#define MOST_HOPS 32
#define MOST_PATHS (1U << 16)
#define MOST_FLOWS (1U << 20)
#define MOST_HOPS_IN_ALL (5U << 20)

#define OLDEST_SECONDS (365 * 86400.0)

struct surveyor {
	struct survey *survey;
	struct numbering hosts, ports, ends, addresses;
};

double number_within(double value, double low, double high, double otherwise)
{
	return isnan(value) ? otherwise : MAX(low, MIN(value, high));
}

double age_within(double age, double otherwise)
{
	return number_within(age, 0, OLDEST_SECONDS, otherwise);
}

static unsigned int number_host(struct surveyor *surveyor, const char *name)
{
	char folded[HOST_SIZE];
	unsigned int number;

	text_copy(folded, sizeof(folded), name);
	for (char *at = folded; *at; at++)
		*at = (char)tolower((uint8_t)*at);
	number = numbering_add(&surveyor->hosts, text_hash(folded));
	if (number == surveyor->survey->hosts.count)
		list_append(&surveyor->survey->hosts)->name = name;
	return number;
}

static void add_side(struct surveyor *surveyor, struct surveyed_path *path, enum path_side side,
		     unsigned int host)
{
	const struct path_evidence *given = path->evidence;
	const char *device = side == SIDE_SENDER ? given->device : given->peer_device;
	const char *address = side == SIDE_SENDER ? given->address : given->peer_address;
	struct survey *survey = surveyor->survey;

	path->port[side] = numbering_add(&surveyor->ports,
					 text_hash(or_empty(device ? device : address)) + host);
	path->end[side] = numbering_add(&surveyor->ends,
					text_hash(or_empty(address ? address : device)) + host);
	path->leaf[side] = UNNUMBERED;
	if (path->port[side] == survey->ports.count)
		*list_append(&survey->ports) = (struct surveyed_port){ host, device, false, NAN };
}

static unsigned int number_hop(struct surveyor *surveyor, const char *hop)
{
	unsigned int number;

	if (!hop || !*hop || *hop == '*')
		return UNNUMBERED;
	number = numbering_add(&surveyor->addresses, text_hash(hop));
	if (number == surveyor->survey->addresses.count)
		*list_append(&surveyor->survey->addresses) =
			(struct surveyed_address){ hop, number };
	return number;
}

static void add_flow(struct surveyor *surveyor, struct surveyed_path *path,
		     const struct flow_evidence *given)
{
	struct survey *survey = surveyor->survey;
	struct surveyed_flow *flow = list_append(&survey->flows);

	flow->evidence = given;
	flow->path = path - survey->paths.item;
	flow->flows = clamp_u64(given->flows, 1, MAX_FLOWS);
	flow->first_hop = survey->hops.count;
	if (given->hops.count <= MOST_HOPS && survey->hops.count < MOST_HOPS_IN_ALL)
		flow->hop_count = given->hops.count;
	flow->complete = flow->reached = given->reached && flow->hop_count;
	for (size_t i = 0; i < flow->hop_count; i++) {
		unsigned int hop = number_hop(surveyor, given->hops.name[i]);

		*list_append(&survey->hops) = hop;
		flow->complete &= hop != UNNUMBERED;
		if (hop != UNNUMBERED || flow->reached)
			path->longest_route = MAX(path->longest_route, i + 1);
	}
}

static void add_path(struct surveyor *surveyor, unsigned int host,
		     const struct path_evidence *given)
{
	struct survey *survey = surveyor->survey;
	struct surveyed_path *path = list_append(&survey->paths);
	struct surveyed_port *port;

	path->evidence = given;
	add_side(surveyor, path, SIDE_SENDER, host);
	add_side(surveyor, path, SIDE_RECEIVER, number_host(surveyor, given->peer));
	port = &survey->ports.item[path->port[SIDE_SENDER]];
	port->link_down |= given->link_down;
	port->down_ago = fmin(port->down_ago, given->outage_ago);
	for (size_t i = 0; i < MIN(given->flows.count, MAX_FLOWS); i++)
		if (survey->flows.count < MOST_FLOWS)
			add_flow(surveyor, path, &given->flows.item[i]);
}

static bool lacks_link(const struct survey *survey, const struct surveyed_path *path,
		       enum path_side side)
{
	return survey->ports.item[path->port[side]].link_down;
}

/* A host whose own link is down, and that hears from nobody, knows nothing of the others. */
static bool is_cut_off(const struct survey *survey)
{
	size_t up = 0;
	bool link_down = false;

	list_for_each(host, &survey->hosts)
		up += host->up;
	list_for_each(port, &survey->ports)
		link_down |= port->link_down;
	return up == 1 && link_down;
}

/* The first @listed hosts were asked. Any other is known only as a peer. */
static void find_gone_hosts(struct survey *survey, size_t listed)
{
	if (is_cut_off(survey))
		return;
	for (size_t i = 0; i < listed; i++)
		survey->hosts.item[i].gone = !survey->hosts.item[i].up;
	list_for_each(path, &survey->paths) {
		struct surveyed_host *peer = host_at(survey, path, SIDE_RECEIVER);

		if (!isnan(path->evidence->peer_absent_ago) &&
		    !lacks_link(survey, path, SIDE_SENDER))
			peer->gone = !peer->up;
	}
	list_for_each(flow, &survey->flows) {
		const struct surveyed_path *path = &survey->paths.item[flow->path];

		if (flow->evidence->sent > flow->evidence->lost &&
		    isnan(path->evidence->peer_absent_ago) &&
		    !lacks_link(survey, path, SIDE_SENDER))
			host_at(survey, path, SIDE_RECEIVER)->gone = false;
	}
}

void survey_take(struct survey *survey, const fleet_evidence *hosts)
{
	struct surveyor surveyor = { .survey = survey };
	size_t count = MIN(hosts->count, MAX_HOSTS), listed;

	*survey = (struct survey){ 0 };
	for (size_t i = 0; i < count; i++) {
		if (hosts->item[i].host) {
			unsigned int host = number_host(&surveyor, hosts->item[i].host);

			survey->hosts.item[host].up |= hosts->item[i].up;
			survey->hosts.item[host].unreachable = hosts->item[i].unreachable;
		}
	}
	listed = survey->hosts.count;
	for (size_t i = 0; i < count; i++)
		list_for_each(path, &hosts->item[i].paths)
			if (hosts->item[i].host && path->peer && survey->paths.count < MOST_PATHS)
				add_path(&surveyor, number_host(&surveyor, hosts->item[i].host),
					 path);
	find_gone_hosts(survey, listed);
	list_for_each(path, &survey->paths)
		path->out_of_service = !isnan(path->evidence->peer_absent_ago) ||
				       lacks_link(survey, path, SIDE_SENDER) ||
				       lacks_link(survey, path, SIDE_RECEIVER);
	survey->end_count = surveyor.ends.count;
	numbering_free(&surveyor.hosts);
	numbering_free(&surveyor.ports);
	numbering_free(&surveyor.ends);
	numbering_free(&surveyor.addresses);
}

void survey_free(struct survey *survey)
{
	free(survey->hosts.item);
	free(survey->ports.item);
	free(survey->paths.item);
	free(survey->flows.item);
	free(survey->addresses.item);
	free(survey->hops.item);
}
