/* TCP's sending thread. */
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/uio.h>
#include <unistd.h>

#include "transports/socket/tcp.h"
#include "transports/socket/tcp_connection.h"

/* So many sends after a request are stamped too, unless its echo is back by then. */
#define STAMPED_AFTER_REQUEST (DEPARTURES / 2)

/* Flows whose echoes are read in one call. */
#define EVENTS_AT_ONCE 16

/* Each tick calls the thread, and so does each probe of a route. */
#define LEAST_TEND_INTERVAL (500 * MILLISECOND)

struct tcp_flow {
	unsigned int to_stamp; /* sends */
	uint64_t requested;    /* the last message that asked for an echo, plus one */
	uint64_t sound_from;   /* requests before this message have seen a retransmission */
	uint32_t retransmits;
	struct tcp_channel channel;
};

struct tcp_sender {
	size_t size;
	char *frames;
	const int *pipe; /* NULL if it copies */
	size_t piped;
	uint64_t tended; /* when its connections last were */
	struct tcp_flow flow[];
};

static struct connection *connection_of(const struct lane *lane, unsigned int turn)
{
	const struct sockets *sockets = lane->run->state;

	return &sockets->connections[share_flow(lane->flows, turn)];
}

int tcp_prepare_sender(struct lane *lane, struct error *error)
{
	int *ends = ((struct sockets *)lane->run->state)->pipe[lane->index];
	struct tcp_sender *tcp = lane->state =
		must_calloc(1, sizeof(*tcp) + lane->flows.count * sizeof(struct tcp_flow));

	for (unsigned int turn = 0; turn < lane->flows.count; turn++)
		channel_start(&tcp->flow[turn].channel, lane, turn);
	tcp->size = lane->run->settings.size;
	tcp->frames = frames_create(lane, error);
	if (!tcp->frames)
		return -ENOMEM;
	if (lane->run->settings.copy)
		return 0;
	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return error_from_errno(error, "cannot create a pipe");
	/* If this is refused, the pipe takes more calls to fill, no more. */
	fcntl(ends[1], F_SETPIPE_SZ, (int)BODY_PERIOD);
	tcp->pipe = ends;
	return 0;
}

/* The pipe holds references to the frames' pages. Their order is of no account: nobody looks. */
static ssize_t send_by_reference(struct lane *lane, int fd, size_t bytes)
{
	struct tcp_sender *tcp = lane->state;
	unsigned int more = lane->run->settings.rate == RATE_MAX ? SPLICE_F_MORE : 0;
	ssize_t moved;

	if (!tcp->piped) {
		struct iovec pages = { tcp->frames, MIN(lane->largest_burst, BODY_PERIOD) };

		moved = vmsplice(tcp->pipe[1], &pages, 1, SPLICE_F_NONBLOCK);
		if (moved < 0)
			return moved;
		tcp->piped = (size_t)moved;
	}
	moved = splice(tcp->pipe[0], NULL, fd, NULL, MIN(bytes, tcp->piped),
		       SPLICE_F_NONBLOCK | more);
	tcp->piped -= (size_t)MAX(moved, 0);
	return moved;
}

/* While a loss is repaired, what follows it waits at the receiver, but not for the receiver. */
static void note_retransmits(struct tcp_flow *flow)
{
	uint32_t retransmits = tcp_retransmits(flow->channel.fd);

	if (retransmits != flow->retransmits)
		flow->sound_from = flow->requested;
	flow->retransmits = retransmits;
}

/*
 * A send's stamp is that of its last byte, so the header goes by itself. The receiver's is that of
 * the last byte that it reads, so what follows is stamped too. A request that the window holds back
 * has no stamp yet when its send returns, and its round trip is not split.
 */
static ssize_t send_request(struct tcp_flow *flow, char *header, uint64_t sequence)
{
	struct stamping *stamping = &flow->channel.stamping;
	uint64_t since = wall_clock_read(&stamping->clock);
	ssize_t sent;

	note_retransmits(flow);
	sent = stamping_send(flow->channel.fd, (struct iovec){ header, HEADER_SIZE });
	if (sent != HEADER_SIZE)
		return sent;
	stamping_collect(stamping, flow->channel.fd);
	flow->requested = sequence + 1;
	if (departures_asked(&stamping->departures, sequence, since))
		flow->to_stamp = STAMPED_AFTER_REQUEST;
	return sent;
}

static ssize_t send_by_copy(struct lane *lane, struct tcp_flow *flow, const struct burst *burst)
{
	const struct tcp_sender *tcp = lane->state;
	size_t start = burst->offset, bytes = burst->bytes;

	frames_stamp(tcp->frames, lane, burst);
	if (tcp->size > message_footprint(tcp->size)) {
		if (start >= HEADER_SIZE)
			start = HEADER_SIZE + (start - HEADER_SIZE) % BODY_PERIOD;
		bytes = MIN(bytes, HEADER_SIZE + BODY_PERIOD - start);
	}
	if (flow->channel.stamping.on && burst->echo && !start && bytes >= HEADER_SIZE)
		return send_request(flow, tcp->frames, burst->sequence);
	if (!flow->to_stamp)
		return send(flow->channel.fd, tcp->frames + start, bytes, 0);
	flow->to_stamp--;
	return stamping_send(flow->channel.fd, (struct iovec){ tcp->frames + start, bytes });
}

static ssize_t send_on_flow(struct lane *lane, const struct burst *burst, struct error *error)
{
	struct tcp_sender *tcp = lane->state;
	struct tcp_flow *flow = &tcp->flow[burst->turn];
	ssize_t sent;

	if (channel_is_still_stuck(&flow->channel, POLLOUT))
		return 0;
	sent = tcp->pipe ? send_by_reference(lane, flow->channel.fd, burst->bytes)
			 : send_by_copy(lane, flow, burst);
	flow->channel.stuck = sent < (ssize_t)MIN(burst->bytes, BODY_PERIOD);
	return tcp_outcome(sent, "send", error);
}

static bool is_open(struct lane *lane, unsigned int turn)
{
	struct connection *connection = connection_of(lane, turn);
	struct tcp_flow *flow = &((struct tcp_sender *)lane->state)->flow[turn];

	if (connection->state == CONNECTION_OPEN)
		return true;
	if (!connection_opens(connection))
		return false;
	flow->to_stamp = 0;
	channel_start(&flow->channel, lane, turn);
	return true;
}

ssize_t tcp_send(struct lane *lane, const struct burst *burst, struct error *error)
{
	struct connection *connection;
	ssize_t sent;

	if (lane_poller(lane) < 0)
		return send_on_flow(lane, burst, error);
	connection = connection_of(lane, burst->turn);
	if (!is_open(lane, burst->turn))
		return connection->suspect ? FLOW_BLOCKED : FLOW_ABSENT;
	sent = send_on_flow(lane, burst, error);
	if (sent > 0) {
		connection->position += (uint64_t)sent;
		return sent;
	}
	if (!sent)
		connection_watch_room(connection, true);
	else if (run_reconnects(lane->run))
		connection_end(connection);
	else
		return sent;
	return FLOW_BLOCKED;
}

/* Reads at most @most echoes of one flow. */
static int read_echoes(struct lane *lane, unsigned int turn, struct message_id *echoes, size_t most,
		       struct error *error)
{
	struct tcp_channel *channel = &((struct tcp_sender *)lane->state)->flow[turn].channel;
	size_t size = channel->echo_size, count;
	char bytes[MAX_ECHOES * sizeof(struct long_echo)];
	struct iovec room = { bytes + channel->echo_bytes, most * size - channel->echo_bytes };
	struct control control;
	struct msghdr message = control_message(&room, &control);
	ssize_t length = tcp_outcome(channel_read(channel, &message, 0), "receive", error);

	if (length <= 0) {
		stamping_collect(&channel->stamping, channel->fd);
		return (int)length;
	}
	memcpy(bytes, channel->echo, channel->echo_bytes);
	count = (channel->echo_bytes + (size_t)length) / size;
	for (size_t i = 0; i < count; i++)
		echoes[i] = (struct message_id){ turn, header_read(bytes + i * size).sequence };
	channel->echo_bytes = (channel->echo_bytes + (size_t)length) % size;
	if (channel->stamping.on && !channel->echo_bytes && (size_t)length < room.iov_len)
		stamping_heard(&channel->stamping, &message, bytes + (count - 1) * size);
	memcpy(channel->echo, bytes + count * size, channel->echo_bytes);
	return (int)count;
}

/* Returns how many echoes it has brought. */
static int take_event(struct lane *lane, const struct epoll_event *event, struct message_id *echoes,
		      size_t most, struct error *error)
{
	unsigned int turn = (unsigned int)event->data.u64;
	struct connection *connection = connection_of(lane, turn);
	int count;

	if (connection->state == CONNECTION_DIALLING) {
		connection_dialled(connection);
		return 0;
	}
	if (event->events & EPOLLOUT)
		connection_watch_room(connection, false);
	if (event->events == EPOLLOUT)
		return 0;
	count = read_echoes(lane, turn, echoes, most, error);
	if (count >= 0 || !run_reconnects(lane->run))
		return count;
	connection_end(connection);
	return 0;
}

int tcp_collect_echoes(struct lane *lane, struct message_id echoes[MAX_ECHOES], struct error *error)
{
	struct epoll_event events[EVENTS_AT_ONCE];
	int ready, total = 0;

	if (lane_poller(lane) < 0)
		return read_echoes(lane, 0, echoes, MAX_ECHOES, error);
	ready = epoll_wait(lane_poller(lane), events, EVENTS_AT_ONCE, 0);
	for (int i = 0; i < ready; i++) {
		int count = take_event(lane, &events[i], echoes + total,
				       (size_t)(MAX_ECHOES / ready), error);

		if (count < 0)
			return count;
		total += count;
	}
	return total;
}

void tcp_split_round_trip(struct lane *lane, struct message_id echo, struct round_trip *trip)
{
	struct tcp_flow *flow = &((struct tcp_sender *)lane->state)->flow[echo.turn];

	if (!flow->channel.stamping.on)
		return;
	if (echo.sequence + 1 == flow->requested)
		flow->to_stamp = 0;
	note_retransmits(flow);
	if (echo.sequence >= flow->sound_from)
		stamping_split(&flow->channel.stamping, flow->channel.fd, echo.sequence, trip);
}

static bool is_carrying(const struct connection *connection)
{
	return connection->state == CONNECTION_OPEN && !connection->suspect;
}

/* The others take the share of a flow that is being traced, so one of them must be left. */
static bool can_spare(const struct lane *lane, unsigned int turn)
{
	for (unsigned int other = 0; other < lane->flows.count; other++)
		if (other != turn && is_carrying(connection_of(lane, other)))
			return true;
	return !is_carrying(connection_of(lane, turn));
}

void tcp_attend(struct lane *lane)
{
	struct tcp_sender *tcp = lane->state;
	uint64_t now = clock_now();
	bool tends = now - tcp->tended >= LEAST_TEND_INTERVAL;

	for (unsigned int turn = 0; turn < lane->flows.count; turn++) {
		struct connection *connection = connection_of(lane, turn);
		struct trace_probe probe = connection_take_order(connection);

		if (tends)
			connection_tend(connection, now);
		if (probe.ttl && can_spare(lane, turn))
			connection_probe(connection, probe);
	}
	if (tends)
		tcp->tended = now;
}
