#include "fabric/map.h"

#include "fabric/numbering.h"

static SHAPE(fabric_node, FIELD(fabric_node, host), FIELD(fabric_node, addresses),
	     FIELD(fabric_node, tier, ALWAYS));

static SHAPE(fabric_link, FIELD(fabric_link, from, ALWAYS), FIELD(fabric_link, to, ALWAYS),
	     FIELD(fabric_link, address), FIELD(fabric_link, flows, ALWAYS));

SHAPE(fabric_map, FIELD_LIST(fabric_map, nodes, fabric_node, ALWAYS),
      FIELD_LIST(fabric_map, links, fabric_link, ALWAYS));

struct drawing {
	const struct survey *survey;
	struct fabric_map *map;
	unsigned int *node_of; /* each address */
	struct numbering links;
};

static int by_version(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

void addresses_sort(struct names *addresses)
{
	if (addresses->count)
		qsort(addresses->name, addresses->count, sizeof(*addresses->name), by_version);
}

void survey_addresses_of(const struct survey *survey, unsigned int node, struct names *addresses)
{
	list_for_each(address, &survey->addresses)
		if (address->node == node)
			names_add(addresses, address->text);
	addresses_sort(addresses);
}

/* Hosts have the same numbers as in the survey. */
static void add_nodes(struct drawing *drawing)
{
	const struct survey *survey = drawing->survey;
	struct fabric_map *map = drawing->map;

	list_for_each(host, &survey->hosts)
		list_append(&map->nodes)->host = string_copy(host->name);
	for (size_t i = 0; i < survey->addresses.count; i++) {
		const struct surveyed_address *address = &survey->addresses.item[i];

		if (address->node == i) {
			drawing->node_of[i] = map->nodes.count;
			list_append(&map->nodes)->tier = UINT_MAX;
		}
		drawing->node_of[i] = drawing->node_of[address->node];
		names_add(&map->nodes.item[drawing->node_of[i]].addresses, address->text);
	}
	list_for_each(node, &map->nodes)
		addresses_sort(&node->addresses);
}

/* @entry tells apart the links from one node. */
static void add_link(struct drawing *drawing, unsigned int entry, struct fabric_link link,
		     const char *address)
{
	struct fabric_map *map = drawing->map;
	unsigned int number;

	if (link.from == UNNUMBERED || link.to == UNNUMBERED || link.from == link.to)
		return;
	number = numbering_add(&drawing->links, key_of_pair(link.from, entry));
	if (number < map->links.count) {
		map->links.item[number].flows += link.flows;
		return;
	}
	link.address = string_copy(address);
	*list_append(&map->links) = link;
}

static void add_route(struct drawing *drawing, const struct surveyed_flow *flow)
{
	const struct survey *survey = drawing->survey;
	const struct surveyed_path *path = &survey->paths.item[flow->path];
	struct fabric_link link = { .to = survey->ports.item[path->port[SIDE_SENDER]].host,
				    .flows = flow->flows };

	for (unsigned int i = 0; i < flow->hop_count; i++) {
		unsigned int hop = hops_of(survey, flow)[i];
		struct fabric_node *node;

		link.from = link.to;
		link.to = hop == UNNUMBERED ? UNNUMBERED : drawing->node_of[hop];
		if (hop == UNNUMBERED)
			continue;
		node = &drawing->map->nodes.item[link.to];
		node->tier =
			MIN(node->tier, flow->reached ? MIN(i + 1, flow->hop_count - i) : i + 1);
		add_link(drawing, hop, link, survey->addresses.item[hop].text);
	}
	link.from = link.to;
	link.to = survey->ports.item[path->port[SIDE_RECEIVER]].host;
	if (flow->reached)
		add_link(drawing, survey->addresses.count + path->end[SIDE_RECEIVER], link,
			 path->evidence->peer_address);
}

void fabric_map_draw(const struct survey *survey, struct fabric_map *map)
{
	auto_free unsigned int *node_of =
		must_calloc(survey->addresses.count + 1, sizeof(*node_of));
	struct drawing drawing = { .survey = survey, .map = map, .node_of = node_of };

	*map = (struct fabric_map){ 0 };
	add_nodes(&drawing);
	list_for_each(flow, &survey->flows)
		add_route(&drawing, flow);
	numbering_free(&drawing.links);
}
