/* Sending UDP: several datagrams a call, each of which the kernel or the NIC cuts into messages. */
#include <netinet/udp.h>
#include <sys/epoll.h>

#include "common/clock.h"
#include "transports/socket/probe.h"
#include "transports/socket/stamping.h"
#include "transports/socket/udp.h"
#include "transports/trace_socket.h"

/*
 * The kernel limits what each socket may queue at the port, and not their sum. With less room than
 * a turn at full rate takes, a flow's turn ends only when the last flow's datagrams have left.
 */
#define SHARED_SEND_BUFFER (48 * KIB)

/* Each ICMP error fails a send, and the answers to a trace come in quick succession. */
#define MOST_TRIES 4

struct datagram_flow {
	int fd;
	unsigned int segments;
	struct stamping stamping;
	const struct run *run;
	unsigned int number;
};

struct datagram_sender {
	size_t size;
	char *frames;
	struct iovec *pieces;
	struct mmsghdr *datagrams;
	unsigned int turn; /* of the last send */
	int watched;       /* the turn whose room the poller tells of, or -1 */
	struct datagram_flow flow[];
};

static void set_segments(struct datagram_flow *flow, size_t size, unsigned int segments)
{
	bool taken = !socket_set(flow->fd, SOL_UDP, UDP_SEGMENT, segments > 1 ? (int)size : 0);

	flow->segments = taken ? segments : 1;
}

/* "Too long" stops nothing: we then send without segments, and the kernel fragments. */
static void note_refusal(const struct run *run, int refusal)
{
	struct sockets *sockets = run->state;

	if (!refusal || refusal == EMSGSIZE)
		return;
	counter_set(&sockets->refusal, (uint64_t)refusal);
	counter_set(&sockets->refused, clock_now());
}

static void on_icmp_error(struct stamping *stamping, struct msghdr *entry, size_t length)
{
	const struct datagram_flow *flow = container_of(stamping, struct datagram_flow, stamping);
	const struct sockets *sockets = flow->run->state;

	note_refusal(flow->run,
		     trace_socket_hear(flow->run, flow->number, &sockets->far, entry, length));
}

/* For a call that an ICMP error has failed. Only the error queue tells if that was a probe's. */
static void note_icmp_error(struct datagram_flow *flow)
{
	if (flow->run->traced)
		stamping_collect(&flow->stamping, flow->fd);
	else
		note_refusal(flow->run, errno);
}

static void prepare_flow(const struct lane *lane, unsigned int turn, struct datagram_flow *flow)
{
	size_t size = lane->run->settings.size;

	flow->fd = flow_socket(lane, turn);
	flow->run = lane->run;
	flow->number = share_flow(lane->flows, turn);
	if (lane->run->traced)
		flow->stamping.on_error = on_icmp_error;
	set_segments(flow, size, MIN(udp_segments(size), lane->largest_burst / size));
	stamping_start(&flow->stamping, lane->run, flow->fd);
	if (lane->flows.count > 1)
		socket_set(flow->fd, SOL_SOCKET, SO_SNDBUF, SHARED_SEND_BUFFER);
}

int udp_prepare_sender(struct lane *lane, struct error *error)
{
	size_t size = lane->run->settings.size, most = lane->largest_burst / size;
	struct datagram_sender *udp = lane->state =
		must_calloc(1, sizeof(*udp) + lane->flows.count * sizeof(struct datagram_flow) +
				       most * (sizeof(struct mmsghdr) + sizeof(struct iovec)));

	udp->size = size;
	udp->watched = -1;
	udp->datagrams = (struct mmsghdr *)&udp->flow[lane->flows.count];
	udp->pieces = (struct iovec *)&udp->datagrams[most];
	for (size_t i = 0; i < most; i++)
		udp->datagrams[i].msg_hdr =
			(struct msghdr){ .msg_iov = &udp->pieces[i], .msg_iovlen = 1 };
	for (unsigned int turn = 0; turn < lane->flows.count; turn++)
		prepare_flow(lane, turn, &udp->flow[turn]);
	udp->frames = frames_create(lane, error);
	return udp->frames ? lane_watch_flows(lane, error) : -ENOMEM;
}

/* Returns the bytes that went, or -1 with errno. */
static ssize_t send_datagrams(struct datagram_sender *udp, const struct datagram_flow *flow,
			      size_t bytes)
{
	size_t step = flow->segments * udp->size;
	unsigned int count = 0;
	int sent;

	if (bytes <= step)
		return send(flow->fd, udp->frames, bytes, 0);
	for (size_t at = 0; at < bytes; at += step)
		udp->pieces[count++] = (struct iovec){ udp->frames + at, MIN(step, bytes - at) };
	sent = sendmmsg(flow->fd, udp->datagrams, count, 0);
	return sent < 0 ? -1 : (ssize_t)MIN((size_t)sent * step, bytes);
}

/* The datagram that asks for an echo goes by itself, and is the only one to be stamped. */
static ssize_t send_request(struct datagram_sender *udp, struct datagram_flow *flow,
			    const struct burst *burst)
{
	struct iovec piece = { udp->frames, MIN(burst->bytes, flow->segments * udp->size) };
	uint64_t since = wall_clock_read(&flow->stamping.clock);
	ssize_t sent = stamping_send(flow->fd, piece);

	if (sent < 0)
		return sent;
	stamping_collect(&flow->stamping, flow->fd);
	departures_asked(&flow->stamping.departures, burst->sequence, since);
	return sent;
}

static ssize_t send_burst(struct datagram_sender *udp, const struct burst *burst)
{
	struct datagram_flow *flow = &udp->flow[burst->turn];

	return burst->echo && flow->stamping.on ? send_request(udp, flow, burst)
						: send_datagrams(udp, flow, burst->bytes);
}

/* Too many segments, a segment above the MTU, or a device that cannot checksum them. */
static bool segmenting_refused(const struct datagram_flow *flow)
{
	return flow->segments > 1 && (errno == EINVAL || errno == EMSGSIZE || errno == EIO);
}

/* An ICMP error about an earlier datagram fails one later call, which has sent nothing. */
static bool is_old_news(void)
{
	return errno == ECONNREFUSED || errno == EHOSTUNREACH || errno == ENETUNREACH ||
	       errno == EACCES || errno == EMSGSIZE;
}

ssize_t udp_send(struct lane *lane, const struct burst *burst, struct error *error)
{
	struct datagram_sender *udp = lane->state;
	struct datagram_flow *flow = &udp->flow[burst->turn];
	ssize_t sent;

	udp->turn = burst->turn;
	frames_stamp(udp->frames, lane, burst);
	sent = send_burst(udp, burst);
	for (int tries = 1; sent < 0 && is_old_news() && tries < MOST_TRIES; tries++) {
		note_icmp_error(flow);
		sent = send_burst(udp, burst);
	}
	if (sent >= 0)
		return sent;
	if (segmenting_refused(flow)) {
		set_segments(flow, udp->size,
			     flow->segments > PORTABLE_SEGMENTS ? PORTABLE_SEGMENTS : 1);
		return 0;
	}
	/* What our own firewall drops is lost, and our own queue, which tells only if traced. */
	if (errno == EPERM)
		note_refusal(lane->run, errno);
	if (errno == EPERM || (errno == ENOBUFS && lane->run->traced))
		return (ssize_t)MIN(burst->bytes, flow->segments * udp->size);
	if (errno == EAGAIN || errno == ENOBUFS || errno == ECONNREFUSED)
		return 0;
	return error_from_errno(error, "cannot send");
}

/* No flow gives up its turn: they all wait for one port, and the receiver counts on the order. */
struct pollfd udp_await_flows(struct lane *lane, bool for_room)
{
	struct datagram_sender *udp = lane->state;
	int wanted = for_room ? (int)udp->turn : -1;

	if (wanted != udp->watched && udp->watched >= 0)
		lane_watch_room(lane, (unsigned int)udp->watched, false);
	if (wanted != udp->watched && for_room)
		lane_watch_room(lane, udp->turn, true);
	udp->watched = wanted;
	return (struct pollfd){ .fd = lane_poller(lane), .events = POLLIN };
}

/* A flow that may have something to read, or -1. At most one event is only about room. */
static int readable_turn(const struct lane *lane)
{
	struct epoll_event events[2];
	int count;

	if (lane_poller(lane) < 0)
		return 0;
	count = epoll_wait(lane_poller(lane), events, ARRAY_SIZE(events), 0);
	for (int i = 0; i < count; i++)
		if (events[i].events != EPOLLOUT)
			return (int)events[i].data.u32;
	return -1;
}

/* A short echo does not tell which kind of probe it answers. */
static void hear_probe(const struct datagram_flow *flow, const struct long_echo *echo)
{
	probes_heard(flow->run, flow->number, long_echo_read(echo).bytes);
	if (!flow->run->traced ||
	    (flow->run->long_echoes && long_echo_read(echo).bytes != TRACE_PAYLOAD_SIZE))
		return;
	run_hear(flow->run, &(struct trace_answer){ .probe.flow = (uint16_t)flow->number,
						    .kind = ANSWER_ARRIVED });
}

/* All that comes back on a flow is read here. Returns whether it was the echo of a message. */
static bool read_flow(struct lane *lane, unsigned int turn, struct message_id *id)
{
	struct datagram_flow *flow = &((struct datagram_sender *)lane->state)->flow[turn];
	struct long_echo echo = { 0 };
	struct control control;
	struct iovec room = { &echo, lane->run->long_echoes ? sizeof(echo) : HEADER_SIZE };
	struct msghdr message = control_message(&room, &control);
	ssize_t length = recvmsg(flow->fd, &message, MSG_TRUNC);

	if (length == (ssize_t)room.iov_len &&
	    header_read(&echo).tag == (lane_tag(lane, turn) | TAG_ECHO)) {
		*id = (struct message_id){ turn, header_read(&echo).sequence };
		if (id->sequence == SEQUENCE_PROBE)
			hear_probe(flow, &echo);
		else if (flow->stamping.on)
			stamping_heard(&flow->stamping, &message, &echo);
		return id->sequence != SEQUENCE_PROBE;
	}
	if (length >= 0)
		counter_add(&lane->tally->count[COUNT_STRAY], 1);
	else if (errno != EAGAIN)
		note_icmp_error(flow);
	stamping_collect(&flow->stamping, flow->fd);
	return false;
}

/* One at a time, since looking for a second would count toward the round trip of the first. */
int udp_collect_echoes(struct lane *lane, struct message_id echoes[MAX_ECHOES], struct error *error)
{
	int turn = readable_turn(lane);

	return turn >= 0 && read_flow(lane, (unsigned int)turn, &echoes[0]);
}

void udp_split_round_trip(struct lane *lane, struct message_id echo, struct round_trip *trip)
{
	struct datagram_flow *flow = &((struct datagram_sender *)lane->state)->flow[echo.turn];

	stamping_split(&flow->stamping, flow->fd, echo.sequence, trip);
}

static void send_trace_probe(const struct run *run, struct trace_probe probe)
{
	const struct sockets *sockets = run->state;

	trace_socket_send(sockets->flow[probe.flow], sockets->far.any.sa_family, NULL,
			  header_tag(run->token, probe.flow), probe);
	run_call(run, probe.flow);
}

const struct trace_ops udp_trace_ops = { .send = send_trace_probe };
