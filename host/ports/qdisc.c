#include "host/ports/qdisc.h"

#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>

#include "common/file.h"
#include "common/list.h"
#include "common/netlink.h"
#include "common/units.h"

#define MOST_NODES 4096
#define LONGEST_DESCRIPTION 400
#define SECONDS_IN_A_TICK 64e-9

enum form { COUNT, BYTES, BYTES_PER_SECOND, MICROSECONDS, NANOSECONDS, CHANCE, SWITCH, BURST };

/* Some kinds begin their options with a struct, which is in no attribute. */
#define LEADING_STRUCT 0
#define NO_ATTRIBUTE UINT16_MAX
#define AT(type, member) offsetof(struct type, member)

/* Each is 32 bits at @offset of @attribute, unless the attribute @wide has it in 64. */
static const struct parameter {
	const char *kind, *name;
	enum form form;
	uint16_t attribute, offset, wide;
} parameters[] = {
	{ "bfifo", "limit", BYTES, .attribute = LEADING_STRUCT },
	{ "pfifo", "limit", COUNT, .attribute = LEADING_STRUCT },
	{ "pfifo_head_drop", "limit", COUNT, .attribute = LEADING_STRUCT },
	{ "cake", "bandwidth", BYTES_PER_SECOND, NO_ATTRIBUTE, .wide = TCA_CAKE_BASE_RATE64 },
	{ "fq", "limit", COUNT, .attribute = TCA_FQ_PLIMIT },
	{ "fq", "flow_limit", COUNT, .attribute = TCA_FQ_FLOW_PLIMIT },
	{ "fq", "maxrate", BYTES_PER_SECOND, .attribute = TCA_FQ_FLOW_MAX_RATE },
	{ "fq", "pacing", SWITCH, .attribute = TCA_FQ_RATE_ENABLE },
	{ "fq_codel", "limit", COUNT, .attribute = TCA_FQ_CODEL_LIMIT },
	{ "fq_codel", "target", MICROSECONDS, .attribute = TCA_FQ_CODEL_TARGET },
	{ "fq_codel", "interval", MICROSECONDS, .attribute = TCA_FQ_CODEL_INTERVAL },
	{ "fq_codel", "ecn", SWITCH, .attribute = TCA_FQ_CODEL_ECN },
	{ "htb", "rate", BYTES_PER_SECOND, TCA_HTB_PARMS, AT(tc_htb_opt, rate.rate),
	  TCA_HTB_RATE64 },
	{ "htb", "ceil", BYTES_PER_SECOND, TCA_HTB_PARMS, AT(tc_htb_opt, ceil.rate),
	  TCA_HTB_CEIL64 },
	{ "netem", "limit", COUNT, LEADING_STRUCT, .offset = AT(tc_netem_qopt, limit) },
	{ "netem", "delay", NANOSECONDS, NO_ATTRIBUTE, .wide = TCA_NETEM_LATENCY64 },
	{ "netem", "jitter", NANOSECONDS, NO_ATTRIBUTE, .wide = TCA_NETEM_JITTER64 },
	{ "netem", "loss", CHANCE, LEADING_STRUCT, .offset = AT(tc_netem_qopt, loss) },
	{ "netem", "duplicate", CHANCE, LEADING_STRUCT, .offset = AT(tc_netem_qopt, duplicate) },
	{ "netem", "reorder", CHANCE, .attribute = TCA_NETEM_REORDER },
	{ "netem", "corrupt", CHANCE, .attribute = TCA_NETEM_CORRUPT },
	{ "netem", "rate", BYTES_PER_SECOND, TCA_NETEM_RATE, 0, TCA_NETEM_RATE64 },
	/* A burst follows its rate, since it is kept as the time that it takes at that. */
	{ "tbf", "rate", BYTES_PER_SECOND, TCA_TBF_PARMS, AT(tc_tbf_qopt, rate.rate),
	  TCA_TBF_RATE64 },
	{ "tbf", "burst", BURST, TCA_TBF_PARMS, .offset = AT(tc_tbf_qopt, buffer) },
	{ "tbf", "peakrate", BYTES_PER_SECOND, TCA_TBF_PARMS, AT(tc_tbf_qopt, peakrate.rate),
	  TCA_TBF_PRATE64 },
	{ "tbf", "limit", BYTES, TCA_TBF_PARMS, .offset = AT(tc_tbf_qopt, limit) },
};

/* A qdisc, or a class of one. */
struct node {
	bool is_class;
	uint32_t handle, parent;
	struct text words;
	struct node *above;
	unsigned int waits_for; /* how many of those below it are yet to be described */
	struct names below;
};

struct tree {
	unsigned int index;
	bool has_htb;
	LIST_OF(struct node) nodes;
};

static struct attributes attributes_after_struct(const char *kind, struct attributes options)
{
	size_t skipped = strcmp(kind, "netem") != 0 ? 0 : MNL_ALIGN(sizeof(struct tc_netem_qopt));

	if (options.length <= skipped)
		return (struct attributes){ 0 };
	return (struct attributes){ (const char *)options.start + skipped,
				    options.length - skipped };
}

/* 0 if it is absent, or without limit. */
static uint64_t value_of(const struct parameter *parameter, struct attributes options)
{
	struct attributes rest = attributes_after_struct(parameter->kind, options);
	struct attributes place =
		parameter->attribute == LEADING_STRUCT
			? options
			: attributes_in(attributes_find(rest, parameter->attribute));
	uint32_t narrow = 0;
	uint64_t wide;

	if (parameter->wide && attributes_number(rest, parameter->wide, &wide))
		return wide;
	if (place.length >= parameter->offset + sizeof(narrow))
		memcpy(&narrow, (const char *)place.start + parameter->offset, sizeof(narrow));
	return parameter->form == BYTES_PER_SECOND && narrow == UINT32_MAX ? 0 : narrow;
}

static void add_value(struct text *words, enum form form, uint64_t value, uint64_t previous)
{
	double number = (double)value;

	if (form == COUNT)
		text_addf(words, " %ju", (uintmax_t)value);
	else if (form == BYTES)
		text_addf(words, " %s", units_format(UNIT_BYTES, value).text);
	else if (form == BYTES_PER_SECOND)
		text_addf(words, " %s", units_format(UNIT_RATE, 8 * value).text);
	else if (form == MICROSECONDS || form == NANOSECONDS)
		text_addf(words, " %s",
			  units_approximate(number / (form == MICROSECONDS ? 1e6 : 1e9), "s").text);
	else if (form == CHANCE)
		text_addf(words, " %.3g%%", 100 * number / UINT32_MAX);
	else if (form == BURST)
		text_addf(
			words, " %s",
			units_approximate(number * SECONDS_IN_A_TICK * (double)previous, "B").text);
}

static void add_parameters(struct text *words, const char *kind, struct attributes options)
{
	uint64_t previous = 0;

	for (const struct parameter *each = parameters; each < parameters + ARRAY_SIZE(parameters);
	     each++) {
		uint64_t value = strcmp(each->kind, kind) != 0 ? 0 : value_of(each, options);

		if (!value)
			continue;
		text_addf(words, " %s", each->name);
		add_value(words, each->form, value, previous);
		previous = value;
	}
}

/* Only the classes of htb have parameters of their own. */
static int on_node(const struct nlmsghdr *message, void *context)
{
	const struct tcmsg *header = mnl_nlmsg_get_payload(message);
	struct attributes all = attributes_of_message(message, sizeof(*header));
	const struct nlattr *named = attributes_find(all, TCA_KIND);
	bool is_class = message->nlmsg_type == RTM_NEWTCLASS;
	struct tree *tree = context;
	struct node *node;
	char kind[32];

	if ((unsigned int)header->tcm_ifindex != tree->index || !named ||
	    mnl_attr_validate(named, MNL_TYPE_NUL_STRING) < 0)
		return MNL_CB_OK;
	text_copy_printable(kind, sizeof(kind), mnl_attr_get_str(named));
	tree->has_htb |= !strcmp(kind, "htb");
	if (is_class && strcmp(kind, "htb") != 0)
		return MNL_CB_OK;
	node = list_append(&tree->nodes);
	*node = (struct node){ .is_class = is_class,
			       .handle = header->tcm_handle,
			       .parent = header->tcm_parent };
	text_add(&node->words, is_class ? "class" : kind);
	add_parameters(&node->words, kind, attributes_in(attributes_find(all, TCA_OPTIONS)));
	errno = E2BIG;
	return tree->nodes.count < MOST_NODES ? MNL_CB_OK : MNL_CB_ERROR;
}

static bool dump(struct netlink *netlink, uint16_t type, struct tree *tree)
{
	struct tcmsg *header = mnl_nlmsg_put_extra_header(netlink_begin(netlink, type, NLM_F_DUMP),
							  sizeof(*header));

	header->tcm_ifindex = (int)tree->index;
	return !netlink_finish(netlink, on_node, tree);
}

static bool is_root(const struct node *node)
{
	return !node->is_class && node->parent == TC_H_ROOT;
}

/*
 * A parent is a class, whose upper half is its qdisc's handle. The qdiscs that the kernel made have
 * the handle 0, and of those only the root has any below it.
 */
static struct node *find_above(const struct tree *tree, const struct node *node)
{
	uint32_t handle = TC_H_MAJ(node->is_class ? node->handle : node->parent);
	struct node *qdisc = NULL;

	if (is_root(node) || node->parent == TC_H_INGRESS)
		return NULL;
	list_for_each(each, &tree->nodes) {
		if (each->is_class && each->handle == node->parent)
			return each;
		if (!each->is_class && (handle ? each->handle == handle : is_root(each)))
			qdisc = each;
	}
	return qdisc;
}

/* The kernel's order follows the handles, so they are sorted. */
static void add_those_below(struct node *node)
{
	const struct names *below = &node->below;

	names_sort(&node->below);
	for (size_t first = 0, end = 0; first < below->count; first = end) {
		while (end < below->count && !strcmp(below->name[end], below->name[first]))
			end++;
		text_add(&node->words, first ? ", " : " (");
		if (end - first > 1)
			text_addf(&node->words, "%zu x ", end - first);
		text_addf(&node->words, "%s%s", below->name[first], end == below->count ? ")" : "");
	}
}

/* From the leaves up: a node is finished by the last of those below it. */
static void describe_nodes(struct tree *tree)
{
	list_for_each(node, &tree->nodes) {
		node->above = find_above(tree, node);
		if (node->above)
			node->above->waits_for++;
	}
	list_for_each(leaf, &tree->nodes) {
		if (leaf->waits_for || leaf->below.count)
			continue;
		for (struct node *node = leaf; node->above; node = node->above) {
			names_add(&node->above->below, node->words.data);
			if (--node->above->waits_for)
				break;
			add_those_below(node->above);
		}
	}
}

/* With a hash for what is cut off, a change there still shows. */
static void add_bounded(struct text *text, const struct text *words)
{
	text_addf(text, "%.*s", LONGEST_DESCRIPTION, words->data);
	if (words->length > LONGEST_DESCRIPTION)
		text_addf(text, "... %08x", (uint32_t)text_hash(words->data));
}

static bool describe_tree(struct tree *tree, struct text *egress, struct text *ingress)
{
	const char *filters = "none";
	bool found = false;

	describe_nodes(tree);
	list_for_each(node, &tree->nodes) {
		if (is_root(node))
			add_bounded(egress, &node->words);
		else if (node->parent == TC_H_INGRESS)
			filters = node->words.data;
		found |= is_root(node);
	}
	if (ingress && found)
		text_add(ingress, filters);
	return found;
}

static void node_free(struct node *node)
{
	text_free(&node->words);
	names_free(&node->below);
}

bool qdisc_describe(unsigned int index, struct text *egress, struct text *ingress)
{
	auto_netlink struct netlink *netlink = netlink_open(NETLINK_ROUTE);
	struct tree tree = { .index = index };
	bool known = netlink && dump(netlink, RTM_GETQDISC, &tree) &&
		     (!tree.has_htb || dump(netlink, RTM_GETTCLASS, &tree)) &&
		     describe_tree(&tree, egress, ingress);

	list_release(&tree.nodes, node_free);
	return known;
}
