/* Receiving. Frames that nobody reads are freed at once, and as many as follow make one span. */
#include <rte_prefetch.h>

#include "transports/dpdk/frame.h"

#define PREFETCH_AHEAD 4

struct frame_receiver {
	unsigned int held;
};

int dpdk_prepare_receiver(struct lane *lane, struct error *error)
{
	lane->state = must_calloc(1, sizeof(struct frame_receiver));
	return 0;
}

static bool holds_message(const struct rte_mbuf *buffer, size_t size)
{
	return frame_of(buffer)->udp.dgram_len ==
		       htobe16((uint16_t)(sizeof(struct rte_udp_hdr) + size)) &&
	       buffer->pkt_len >= sizeof(struct frame) + size &&
	       buffer->nb_segs == 1 + nic_splits();
}

/* A receiver is told of no address. It only answers the source of a frame with the token. */
static void answer(struct lane *lane, const struct frame *frame, struct header header)
{
	struct station source = frame_source(frame);

	lane_saw_class(lane, frame->ip.type_of_service);
	if (rte_is_unicast_ether_addr(&source.mac))
		frame_send_header(lane->run, &source, header);
}

/* Answers the frame if it asks for that. Frees it or hands it over, unless it is our message. */
static bool admit(struct lane *lane, struct rte_mbuf *buffer)
{
	struct header header = header_read(frame_of(buffer)->message);
	enum sorting sorting = frame_sort(lane, buffer);
	bool probe = header.sequence == SEQUENCE_PROBE;
	bool message =
		sorting == FRAME_MINE && !probe && holds_message(buffer, lane->run->settings.size);

	if (sorting == FRAME_MINE && !message && !probe)
		counter_add(&lane->tally->count[COUNT_STRAY], 1);
	else if (sorting == FRAME_MINE && (header.tag & TAG_ECHO))
		answer(lane, frame_of(buffer), header);
	if (!message && sorting != FRAME_HANDED_OVER)
		rte_pktmbuf_free(buffer);
	return message;
}

/* How many of the frames, from the first, are one flow's messages in order and ask for nothing. */
static unsigned int count_train(struct rte_mbuf *const *buffers, unsigned int count, size_t size)
{
	struct header first = header_read(frame_of(buffers[0])->message);
	uint64_t tag = first.tag & ~TAG_ECHO;
	unsigned int i;

	/* No train may run on through the probe's number, and back to zero. */
	count = (unsigned int)MIN(count, SEQUENCE_PROBE - first.sequence);
	for (i = 1; i < count; i++) {
		struct header header = header_read(frame_of(buffers[i])->message);

		if (i + PREFETCH_AHEAD < count)
			rte_prefetch0(frame_of(buffers[i + PREFETCH_AHEAD])->message);
		if (header.tag != tag || header.sequence != first.sequence + i ||
		    !holds_message(buffers[i], size))
			break;
	}
	return i;
}

/*
 * They are in one piece, ours alone and of one pool. So there is nothing to undo, unless the driver
 * has attached buffers of its own, as mlx5 does with mprq_en=1.
 */
static void free_train(struct rte_mbuf **buffers, unsigned int count)
{
	uint64_t flags = 0;

	for (unsigned int i = 0; i < count; i++)
		flags |= buffers[i]->ol_flags;
	if (flags & (RTE_MBUF_F_EXTERNAL | RTE_MBUF_F_INDIRECT))
		rte_pktmbuf_free_bulk(buffers, count);
	else
		rte_mempool_put_bulk(nic.rx_pool, (void **)buffers, count);
}

/* Returns how many frames went into the span. */
static unsigned int deliver(struct lane *lane, struct rte_mbuf **buffers, unsigned int count,
			    struct span *span)
{
	struct header header = header_read(frame_of(buffers[0])->message);
	size_t size = lane->run->settings.size;

	*span = (struct span){ header.sequence, .turn = tag_flow(header.tag) / lane->flows.step };
	if (settings_read_payload(&lane->run->settings)) {
		count = 1;
		/* Before a body there is headroom, which can stand for the header. */
		span->data = nic_splits() ? rte_pktmbuf_mtod(buffers[0]->next, char *) - HEADER_SIZE
					  : frame_of(buffers[0])->message;
		span->buffer = buffers[0];
		((struct frame_receiver *)lane->state)->held++;
	} else {
		count = count_train(buffers, count, size);
		free_train(buffers, count);
	}
	span->messages = count;
	span->bytes = count * size;
	return count;
}

ssize_t dpdk_receive(struct lane *lane, struct delivery *delivery, struct error *error)
{
	struct rte_mbuf *buffers[MOST_POLLED];
	unsigned int polled;

	lane->starved = ((struct frame_receiver *)lane->state)->held > MOST_HELD;
	polled = lane->starved ? 0 : frames_poll(lane, buffers, lane->run->batch);
	for (unsigned int i = 0; i < polled;)
		i += admit(lane, buffers[i]) ? deliver(lane, buffers + i, polled - i,
						       &delivery->span[delivery->count++])
					     : 1;
	return (ssize_t)(polled * lane->run->settings.size);
}

void dpdk_release(struct lane *lane, const struct span *span)
{
	((struct frame_receiver *)lane->state)->held -= span->buffer != NULL;
	rte_pktmbuf_free(span->buffer);
}
