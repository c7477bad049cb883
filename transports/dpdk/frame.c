#include "transports/dpdk/frame.h"

/* No router passes such a frame on, not even a host that takes it for one to forward. */
#define TIME_TO_LIVE 1

static void build_for(const struct station *far, struct rte_mbuf *buffer, const struct run *run,
		      unsigned int flow, size_t size)
{
	const struct link *link = run->state;
	struct frame *frame = frame_of(buffer);
	struct flow_ports ports = link_ports(link, flow);
	struct rte_ipv4_hdr ip = {
		.version_ihl = RTE_IPV4_VHL_DEF,
		.type_of_service = (uint8_t)(run->settings.dscp << 2),
		.total_length = htobe16((uint16_t)(size + IP_AND_UDP_HEADERS)),
		.fragment_offset = htobe16(RTE_IPV4_HDR_DF_FLAG),
		.time_to_live = TIME_TO_LIVE,
		.next_proto_id = IPPROTO_UDP,
		.src_addr = link->near.address,
		.dst_addr = far->address,
	};

	buffer->pkt_len = buffer->data_len = frame_length(size);
	memset(frame, 0, frame_length(0));
	frame->ethernet =
		(struct rte_ether_hdr){ far->mac, link->near.mac, htobe16(RTE_ETHER_TYPE_IPV4) };
	/*
	 * No UDP checksum, which IPv4 allows. Asking the NIC for one would take i40e, ixgbe and
	 * bnxt off their vector paths.
	 */
	frame->udp = (struct rte_udp_hdr){ htobe16(ports.source), htobe16(ports.destination),
					   htobe16((uint16_t)(sizeof(frame->udp) + size)), 0 };
	ip.hdr_checksum = rte_ipv4_cksum(&ip);
	frame->ip = ip;
}

void frame_build(struct rte_mbuf *buffer, const struct run *run, unsigned int flow, size_t size)
{
	build_for(&((const struct link *)run->state)->far, buffer, run, flow, size);
}

void frame_send_header(const struct run *run, const struct station *to, struct header header)
{
	struct rte_mbuf *buffer = rte_pktmbuf_alloc(nic.rx_pool);
	unsigned int flow = tag_flow(header.tag);

	if (!buffer)
		return;
	build_for(to, buffer, run, flow, HEADER_SIZE);
	header_write(frame_of(buffer)->message, header.tag, header.sequence);
	if (!rte_eth_tx_burst(nic.id, nic_queue_of(flow), &buffer, 1))
		rte_pktmbuf_free(buffer);
}

/* Some drivers take only multiples of eight. */
static unsigned int poll_queue(unsigned int queue, struct rte_mbuf **buffers, unsigned int room)
{
	return room < 8 ? 0 : rte_eth_rx_burst(nic.id, (uint16_t)queue, buffers, room & ~7U);
}

unsigned int frames_poll(struct lane *lane, struct rte_mbuf **buffers, unsigned int room)
{
	unsigned int sources = nic.layout.paired ? lane_channels(lane) : 1, count = 0;
	struct rte_ring *inbox = nic.inbox[lane->index];

	/* Each gets a part of the room, so that a busy one cannot starve the rest. */
	room = MAX(room / (sources + (inbox != NULL)), 8);
	for (unsigned int turn = 0; turn < sources; turn++)
		count += poll_queue(share_flow(lane->flows, turn), buffers + count, room);
	if (inbox)
		count += rte_ring_sc_dequeue_burst(inbox, (void **)(buffers + count), room, NULL);
	return count;
}

enum sorting frame_sort(struct lane *lane, struct rte_mbuf *buffer)
{
	const struct rte_ether_hdr *ethernet = &frame_of(buffer)->ethernet;
	unsigned int thread;

	if (frame_is_ours(buffer, lane->run)) {
		thread = tag_flow(header_read(frame_of(buffer)->message).tag) % nic.layout.threads;
		if (thread == lane->index)
			return FRAME_MINE;
		if (nic.inbox[thread] && !rte_ring_mp_enqueue(nic.inbox[thread], buffer))
			return FRAME_HANDED_OVER;
	}
	/* A receiver's word to the switch reaches the sender where there is only a cable. */
	if (!rte_is_same_ether_addr(&ethernet->src_addr, &ethernet->dst_addr))
		counter_add(&lane->tally->count[COUNT_STRAY], 1);
	return FRAME_STRAY;
}

/* Bounded, since someone else may be sending faster than this drops. */
void frames_purge(void)
{
	struct rte_mbuf *buffers[LARGEST_BATCH];

	for (unsigned int queue = 0; queue < nic.layout.queues; queue++) {
		unsigned int count = 1;

		for (unsigned int left = nic.layout.rx_ring; count && left; left--) {
			count = poll_queue(queue, buffers, LARGEST_BATCH);
			rte_pktmbuf_free_bulk(buffers, count);
		}
		while (nic.inbox[queue] && !rte_ring_sc_dequeue(nic.inbox[queue], (void **)buffers))
			rte_pktmbuf_free(buffers[0]);
	}
}
