/* Gets each flow to its thread, and on a port that the kernel shares, nothing else to any. */
#include <rte_errno.h>
#include <rte_flow.h>

#include "transports/dpdk/dpdk.h"

static const char *words_of(const struct rte_flow_error *complaint)
{
	return complaint->message ? complaint->message : rte_strerror(rte_errno);
}

/* Otherwise the kernel's device would stop receiving. This must come before all else. */
int steering_isolate(struct error *error)
{
	struct rte_flow_error complaint = { 0 };

	nic.isolated = dpdk_is_pci(nic.name) && *nic.netdev;
	if (nic.isolated && rte_flow_isolate(nic.id, true, &complaint) < 0)
		return error_set(
			error, ENOTSUP,
			"%s cannot leave the host's traffic to %s (%s); use a virtual function",
			nic.name, nic.netdev, words_of(&complaint));
	return 0;
}

static bool add_rule(const struct link *link, unsigned int flow, struct rte_flow_error *complaint)
{
	const struct rte_flow_item_ipv4 ip = { .hdr.dst_addr = link->near.address },
					ip_mask = { .hdr.dst_addr = UINT32_MAX };
	const struct rte_flow_item_udp udp = { .hdr.dst_port =
						       htobe16((uint16_t)(link->port + flow)) },
				       udp_mask = { .hdr.dst_port = UINT16_MAX };
	const struct rte_flow_item pattern[] = {
		{ .type = RTE_FLOW_ITEM_TYPE_ETH },
		{ .type = RTE_FLOW_ITEM_TYPE_IPV4, .spec = &ip, .mask = &ip_mask },
		{ .type = RTE_FLOW_ITEM_TYPE_UDP, .spec = &udp, .mask = &udp_mask },
		{ .type = RTE_FLOW_ITEM_TYPE_END },
	};
	const struct rte_flow_action_queue queue = { nic_queue_of(flow) };
	const struct rte_flow_action actions[] = {
		{ RTE_FLOW_ACTION_TYPE_QUEUE, &queue },
		{ RTE_FLOW_ACTION_TYPE_END, NULL },
	};

	return rte_flow_create(nic.id, &(struct rte_flow_attr){ .ingress = true }, pattern, actions,
			       complaint);
}

/* Each has room for every buffer, so handing over never drops a frame. */
static int create_inboxes(struct error *error)
{
	for (unsigned int thread = 0; thread < nic.layout.threads; thread++) {
		char name[RTE_RING_NAMESIZE];

		snprintf(name, sizeof(name), "inbox%u", thread);
		nic.inbox[thread] = rte_ring_create(name, nic.layout.rx_buffers, SOCKET_ID_ANY,
						    RING_F_SC_DEQ | RING_F_EXACT_SZ);
		if (!nic.inbox[thread])
			return eal_failure(error, -rte_errno, "cannot make a ring for each thread");
	}
	return 0;
}

int steering_set_up(const struct link *link, struct error *error)
{
	struct rte_flow_error complaint = { 0 };
	unsigned int flow = 0;

	if (nic.steered || nic.layout.paired || (nic.layout.threads == 1 && !nic.isolated))
		return 0;
	nic.steered = true;
	while (dpdk_is_pci(nic.name) && flow < nic.layout.channels &&
	       add_rule(link, flow, &complaint))
		flow++;
	if (flow == nic.layout.channels)
		return 0;
	if (nic.isolated)
		return error_set(error, ENOTSUP, "%s refuses the rule for our frames: %s", nic.name,
				 words_of(&complaint));
	return create_inboxes(error);
}
