/* Frames: building ours, and telling them from anyone else's. */
#pragma once

#include <rte_ip.h>
#include <rte_udp.h>

#include "transports/dpdk/dpdk.h"

struct __attribute__((packed, aligned(2))) frame {
	struct rte_ether_hdr ethernet;
	struct rte_ipv4_hdr ip;
	struct rte_udp_hdr udp;
	char message[];
};

/* What the CPU needs of a frame. */
#define FRAME_HEAD (sizeof(struct frame) + HEADER_SIZE)

static inline struct frame *frame_of(const struct rte_mbuf *buffer)
{
	return rte_pktmbuf_mtod(buffer, struct frame *);
}

/* With the padding that a short one needs. */
static inline uint16_t frame_length(size_t size)
{
	return (uint16_t)MAX(sizeof(struct frame) + size, RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN);
}

/* Writes the headers for a message of @size on @flow, from this end to the other. */
void frame_build(struct rte_mbuf *buffer, const struct run *run, unsigned int flow, size_t size);

/* Sends a header alone: an echo, or a probe. Only for whoever has the flow's queue. */
void frame_send_header(const struct run *run, const struct station *to, struct header header);

static inline struct station frame_source(const struct frame *frame)
{
	return (struct station){ .mac = frame->ethernet.src_addr, .address = frame->ip.src_addr };
}

/* How many of the lane's flows, from the first, are each on another channel. */
static inline unsigned int lane_channels(const struct lane *lane)
{
	return share_of(lane->flows.first, lane->flows.step, nic.layout.channels).count;
}

/* Whether it is for this end of this run. The token makes looking at other fields needless. */
static inline bool frame_is_ours(const struct rte_mbuf *buffer, const struct run *run)
{
	const struct frame *frame = frame_of(buffer);
	uint64_t tag = header_read(frame->message).tag;

	return buffer->data_len >= FRAME_HEAD && tag_token(tag) == run->token &&
	       tag_flow(tag) < settings_flows(&run->settings) &&
	       frame->ip.dst_addr == ((const struct link *)run->state)->near.address;
}

#define MOST_POLLED (8 * (MAX_STREAMS + 1))

/* Polls the lane's queues and its inbox, for about @room frames and at most MOST_POLLED. */
unsigned int frames_poll(struct lane *lane, struct rte_mbuf **buffers, unsigned int room);

enum sorting { FRAME_MINE, FRAME_STRAY, FRAME_HANDED_OVER };

/* Counts a stray. A frame that has been handed over is no longer the caller's to free. */
enum sorting frame_sort(struct lane *lane, struct rte_mbuf *buffer);

/* Drops what has gathered between runs. No thread may be polling. */
void frames_purge(void);
