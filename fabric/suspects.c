#include "fabric/suspects.h"

#include "fabric/map.h"
#include "fabric/numbering.h"

struct listing {
	struct suspects *suspects;
	struct numbering numbers;
	unsigned int flow;
};

static void cross(struct listing *listing, enum fault_kind kind, unsigned int subject,
		  unsigned int detail)
{
	struct suspects *suspects = listing->suspects;
	unsigned int number =
		numbering_add(&listing->numbers, key_of_pair(subject * FAULT_KINDS + kind, detail));
	flow_set *flows;

	if (number == suspects->count)
		*list_append(suspects) =
			(struct suspect){ .kind = kind, .subject = subject, .detail = detail };
	flows = &suspects->item[number].flows;
	if (!flows->count || flows->item[flows->count - 1] != listing->flow)
		*list_append(flows) = listing->flow;
}

/* The probes of such a flow have died beyond the hops that answered, which are thus cleared. */
static bool is_cut_short(const struct survey *survey, const struct surveyed_flow *flow)
{
	unsigned int answered = flow->hop_count;

	while (answered && hops_of(survey, flow)[answered - 1] == UNNUMBERED)
		answered--;
	return !flow->reached && flow->evidence->lost > 0 &&
	       answered < survey->paths.item[flow->path].longest_route;
}

static void cross_switches(struct listing *listing, const struct survey *survey,
			   const struct surveyed_flow *flow)
{
	const unsigned int *hops = hops_of(survey, flow);

	for (size_t i = 0; i < flow->hop_count; i++) {
		if (hops[i] == UNNUMBERED)
			continue;
		cross(listing, FAULT_SWITCH, survey->addresses.item[hops[i]].node, 0);
		if (i && hops[i - 1] != UNNUMBERED)
			cross(listing, FAULT_LINK, survey->addresses.item[hops[i - 1]].node,
			      hops[i]);
	}
}

/* A flow crosses the leaves of its hosts, whether or not it has been traced that far. */
static void cross_leaves(struct listing *listing, const struct surveyed_path *path,
			 const struct surveyed_flow *flow, const unsigned int *hops)
{
	bool passed_the_first = flow->hop_count && hops[0] != UNNUMBERED;

	if (path->leaf[SIDE_SENDER] != UNNUMBERED && !passed_the_first)
		cross(listing, FAULT_SWITCH, path->leaf[SIDE_SENDER], 0);
	if (path->leaf[SIDE_RECEIVER] != UNNUMBERED)
		cross(listing, FAULT_SWITCH, path->leaf[SIDE_RECEIVER], 0);
}

void suspects_list(const struct survey *survey, struct suspects *suspects)
{
	struct listing listing = { .suspects = suspects };

	*suspects = (struct suspects){ 0 };
	for (; listing.flow < survey->flows.count; listing.flow++) {
		const struct surveyed_flow *flow = &survey->flows.item[listing.flow];
		const struct surveyed_path *path = &survey->paths.item[flow->path];

		if (path->out_of_service)
			continue;
		for (enum path_side side = 0; side < PATH_SIDES; side++) {
			cross(&listing, FAULT_CABLE, path->port[side], side);
			cross(&listing, FAULT_CABLE, path->port[side], PATH_SIDES);
		}
		if (!is_cut_short(survey, flow))
			cross_switches(&listing, survey, flow);
		if (!flow->reached)
			cross_leaves(&listing, path, flow, hops_of(survey, flow));
	}
	numbering_free(&listing.numbers);
}

void suspects_free(struct suspects *suspects)
{
	list_for_each(suspect, suspects)
		free(suspect->flows.item);
	free(suspects->item);
}

bool suspects_coincide(const struct suspect *a, const struct suspect *b)
{
	return a->kind == b->kind && a->subject == b->subject &&
	       (a->kind == FAULT_CABLE || a->detail == b->detail);
}

/* Returns the first of @addresses, and leaves the others. */
static char *take_first(struct names *addresses)
{
	char *first;

	if (!addresses->count)
		return NULL;
	first = addresses->name[0];
	memmove(addresses->name, addresses->name + 1, --addresses->count * sizeof(first));
	return first;
}

/* Of its sending switch's addresses, those that are seen just before @link. */
static void addresses_before(const struct survey *survey, const struct suspect *link,
			     struct names *addresses)
{
	auto_numbering struct numbering seen = { 0 };

	list_for_each(number, &link->flows) {
		const struct surveyed_flow *flow = &survey->flows.item[*number];
		const unsigned int *hops = hops_of(survey, flow);

		for (size_t i = 0; i + 1 < flow->hop_count; i++)
			if (hops[i + 1] == link->detail && hops[i] != UNNUMBERED &&
			    survey->addresses.item[hops[i]].node == link->subject &&
			    numbering_add(&seen, hops[i]) == addresses->count)
				names_add(addresses, survey->addresses.item[hops[i]].text);
	}
	addresses_sort(addresses);
}

void suspect_name(const struct survey *survey, const struct suspect *suspect,
		  struct fault_place *place)
{
	*place = (struct fault_place){ .kind = suspect->kind };
	if (suspect->kind == FAULT_LINK) {
		addresses_before(survey, suspect, &place->aliases);
		place->from = take_first(&place->aliases);
		place->to = string_copy(survey->addresses.item[suspect->detail].text);
	} else if (suspect->kind == FAULT_SWITCH) {
		survey_addresses_of(survey, suspect->subject, &place->aliases);
		place->address = take_first(&place->aliases);
	} else if (suspect->kind == FAULT_CABLE) {
		const struct surveyed_port *port = &survey->ports.item[suspect->subject];

		place->host = string_copy(survey->hosts.item[port->host].name);
		place->device = string_copy(port->device);
	}
}
