/* Receiving. Frames that nobody reads are freed at once, and as many as follow make one span. */
#include <rte_prefetch.h>

#include "transports/dpdk/frame.h"

#define PREFETCH_AHEAD 4

/* What the next frame must have, to be simply one more of the last span. */
struct expectation {
	uint64_t tag, sequence;
	rte_be16_t udp_length;
	uint16_t length;
};

static bool is_whole(const struct rte_mbuf *buffer, const struct expectation *next)
{
	return frame_of(buffer)->udp.dgram_len == next->udp_length &&
	       buffer->data_len >= next->length;
}

static bool follows(const struct rte_mbuf *buffer, const struct expectation *next)
{
	struct header header = header_read(frame_of(buffer)->message);

	return header.tag == next->tag && header.sequence == next->sequence &&
	       is_whole(buffer, next);
}

/* Answers the frame, and starts a span with it if it is a message. */
static struct span *admit(struct lane *lane, const struct rte_mbuf *buffer,
			  struct expectation *next, struct delivery *delivery)
{
	struct header header = header_read(frame_of(buffer)->message);
	unsigned int flow = tag_flow(header.tag);
	struct span *span = &delivery->span[delivery->count];

	if (header.sequence != SEQUENCE_PROBE && !is_whole(buffer, next)) {
		counter_add(&lane->tally->count[COUNT_STRAY], 1);
		return NULL;
	}
	if (header.tag & TAG_ECHO)
		frame_send_header(lane->run, flow, header.tag, header.sequence);
	if (header.sequence == SEQUENCE_PROBE)
		return NULL;
	*span = (struct span){ header.sequence, .messages = 1, .turn = flow / lane->flows.step };
	delivery->count++;
	next->tag = header.tag & ~TAG_ECHO;
	next->sequence = header.sequence + 1;
	return span;
}

ssize_t dpdk_receive(struct lane *lane, struct delivery *delivery, struct error *error)
{
	size_t size = lane->run->settings.size;
	struct expectation next = { .udp_length =
					    htobe16((uint16_t)(sizeof(struct rte_udp_hdr) + size)),
				    .length = (uint16_t)(sizeof(struct frame) + size) };
	struct rte_mbuf *buffers[MOST_POLLED];
	unsigned int polled = frames_poll(lane, buffers, lane->run->batch), spent = 0;
	struct span *open = NULL;

	for (unsigned int i = 0; i < polled; i++) {
		struct rte_mbuf *buffer = buffers[i];
		enum sorting sorting = FRAME_MINE;

		if (i + PREFETCH_AHEAD < polled)
			rte_prefetch0(frame_of(buffers[i + PREFETCH_AHEAD])->message);
		if (open && follows(buffer, &next)) {
			open->messages++;
			next.sequence++;
		} else {
			sorting = frame_sort(lane, buffer);
			open = sorting == FRAME_MINE ? admit(lane, buffer, &next, delivery) : NULL;
		}
		if (open && run_reads_payload(lane->run)) {
			open->data = frame_of(buffer)->message;
			open->loan = buffer;
			open = NULL;
		} else if (sorting != FRAME_HANDED_OVER) {
			buffers[spent++] = buffer;
		}
	}
	rte_pktmbuf_free_bulk(buffers, spent);
	for (unsigned int i = 0; i < delivery->count; i++)
		delivery->span[i].bytes = delivery->span[i].messages * size;
	return (ssize_t)(polled * size);
}

void dpdk_release(struct lane *lane, const struct span *span)
{
	rte_pktmbuf_free(span->loan);
}
