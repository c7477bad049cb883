/* TCP's receiving thread. */
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "transports/socket/tcp.h"

#define EVENTS_AT_ONCE 64

/*
 * A receiver that keeps up with small sends has each acknowledged so soon that Nagle's algorithm
 * gathers little, and the sender pays for more segments. Waiting longer, or with large reads,
 * costs more than it gains.
 */
#define SMALL_READ (4 * KIB)
#define HOLDOFF (10 * MICROSECOND)

struct tcp_flow {
	uint64_t sequence;
	size_t offset;
	bool torn; /* part of the unfinished message was lost with a connection */
	struct tcp_channel channel;
};

struct tcp_receiver {
	size_t size, read_size;
	bool copy;
	int ready, next; /* of @events */
	struct epoll_event events[EVENTS_AT_ONCE];
	struct tcp_flow flow[];
};

int tcp_prepare_receiver(struct lane *lane, struct error *error)
{
	const struct run *run = lane->run;
	struct tcp_receiver *tcp = lane->state =
		must_calloc(1, sizeof(*tcp) + lane->flows.count * sizeof(struct tcp_flow));

	for (unsigned int turn = 0; turn < lane->flows.count; turn++)
		channel_start(&tcp->flow[turn].channel, lane, turn);
	tcp->size = run->settings.size;
	tcp->copy = run->settings.copy;
	tcp->read_size = run->batch * message_footprint(tcp->size);
	if (tcp->read_size <= SMALL_READ && tcp_is_bulk_transfer(run))
		lane->holdoff = HOLDOFF;
	return lane_make_pool(lane, 1, tcp->read_size, error);
}

/* Returns whether no part of an echo is left to write. */
static bool finish_echo(struct tcp_channel *channel)
{
	ssize_t written = 0;

	if (channel->echo_bytes)
		written =
			send(channel->fd, channel->echo + channel->echo_size - channel->echo_bytes,
			     channel->echo_bytes, 0);
	channel->echo_bytes -= (size_t)MAX(written, 0);
	return !channel->echo_bytes;
}

/*
 * An echo makes Linux take the connection for a dialogue, and hold its ACKs back for the next
 * reply. That would cost a sender at full rate up to a third of its throughput.
 */
static void keep_acknowledging(const struct lane *lane, const struct tcp_channel *channel)
{
	if (tcp_is_bulk_transfer(lane->run))
		socket_set(channel->fd, IPPROTO_TCP, TCP_QUICKACK, 1);
}

/*
 * The kernel joins segments that wait to be read, and keeps the stamp of the last. So the stamp in
 * @message is known to be that of the span's last byte only if the read has left nothing behind.
 */
static void answer_echoes(const struct lane *lane, const struct span *span, struct msghdr *message)
{
	struct tcp_receiver *tcp = lane->state;
	struct tcp_channel *channel = &tcp->flow[span->turn].channel;
	bool passed = span->offset > HEADER_ECHO_BYTE;
	bool stamped = channel->stamping.on && span->bytes < tcp->read_size;
	size_t at = (passed ? tcp->size : 0) + HEADER_ECHO_BYTE - span->offset;
	struct header header = { lane_tag(lane, span->turn) | TAG_ECHO, span->sequence + passed };

	for (; at < span->bytes; at += tcp->size, header.sequence++) {
		size_t end = at + HEADER_SIZE - HEADER_ECHO_BYTE;
		struct long_echo echo;

		if (!(span->data[at] & 0x80) || !finish_echo(channel))
			continue;
		echo = stamped && end <= span->bytes ? stamping_answer(&channel->stamping, message,
								       header, span->bytes - end)
						     : long_echo_make(header, 0, 0);
		memcpy(channel->echo, &echo, channel->echo_size);
		channel->echo_bytes = channel->echo_size;
		finish_echo(channel);
		keep_acknowledging(lane, channel);
	}
}

/* Puts the span in its place among the flow's messages, and moves on. */
static void place_span(struct tcp_flow *flow, struct span *span, size_t size)
{
	uint64_t ends = (flow->offset + span->bytes) / size;

	span->sequence = flow->sequence;
	span->offset = flow->offset;
	span->messages = ends - (ends && flow->torn);
	flow->torn &= !ends;
	flow->sequence += ends;
	flow->offset += span->bytes - ends * size;
}

static ssize_t read_flow(struct lane *lane, unsigned int turn, struct delivery *delivery,
			 struct error *error)
{
	struct tcp_receiver *tcp = lane->state;
	struct tcp_channel *channel = &tcp->flow[turn].channel;
	struct span *span = &delivery->span[0];
	struct buffer *buffer;
	struct iovec room;
	struct control control;
	struct msghdr message = control_message(&room, &control);
	ssize_t length;

	if (channel_is_still_stuck(channel, POLLIN))
		return 0;
	buffer = pool_take(&lane->pool);
	lane->starved = !buffer;
	if (!buffer)
		return 0;
	room = (struct iovec){ buffer->data, tcp->read_size };
	length = tcp_outcome(channel_read(channel, &message, tcp->copy ? 0 : MSG_TRUNC), "receive",
			     error);
	channel->stuck = !length;
	if (length <= 0) {
		pool_release(&lane->pool, buffer);
		return length;
	}
	*span = (struct span){ .bytes = (size_t)length,
			       .data = tcp->copy ? buffer->data : NULL,
			       .buffer = buffer,
			       .turn = turn };
	delivery->count = 1;
	place_span(&tcp->flow[turn], span, tcp->size);
	if (span->data)
		answer_echoes(lane, span, &message);
	return length;
}

static bool has_unread(int fd)
{
	int bytes;

	return !ioctl(fd, FIONREAD, &bytes) && bytes;
}

/* Until the last connection has been read to its end, the poller keeps offering the new one. */
static void resume_flow(struct lane *lane, unsigned int turn, int fd)
{
	struct tcp_receiver *tcp = lane->state;
	struct tcp_flow *flow = &tcp->flow[turn];
	uint64_t position;

	if (has_unread(flow_socket(lane, turn)))
		return;
	position = tcp_adopt(lane->run, share_flow(lane->flows, turn), fd);
	channel_start(&flow->channel, lane, turn);
	if (position == flow->sequence * tcp->size + flow->offset)
		return;
	flow->sequence = position / tcp->size;
	flow->offset = position % tcp->size;
	flow->torn = flow->offset > 0;
}

/* The reset also tells a sender that has closed its side that all it sent has been read. */
static void hang_up(struct lane *lane, unsigned int turn)
{
	struct sockets *sockets = lane->run->state;

	fd_close(&sockets->flow[share_flow(lane->flows, turn)]);
}

static ssize_t take_event(struct lane *lane, uint64_t event, struct delivery *delivery,
			  struct error *error)
{
	unsigned int turn = (uint32_t)event;
	ssize_t moved = 0;

	if (event == EVENT_OF_LISTENER)
		tcp_admit(lane->run);
	else if (event_newcomer(event) >= 0)
		resume_flow(lane, turn, event_newcomer(event));
	else if (flow_socket(lane, turn) >= 0)
		moved = read_flow(lane, turn, delivery, error);
	if (moved >= 0 || !run_reconnects(lane->run))
		return moved;
	hang_up(lane, turn);
	return 0;
}

ssize_t tcp_receive(struct lane *lane, struct delivery *delivery, struct error *error)
{
	struct tcp_receiver *tcp = lane->state;
	ssize_t moved = 0;

	if (lane_poller(lane) < 0)
		return read_flow(lane, 0, delivery, error);
	if (tcp->next >= tcp->ready) {
		tcp->ready = epoll_wait(lane_poller(lane), tcp->events, EVENTS_AT_ONCE, 0);
		tcp->next = 0;
	}
	while (!moved && tcp->next < tcp->ready)
		moved = take_event(lane, tcp->events[tcp->next++].data.u64, delivery, error);
	return moved;
}
