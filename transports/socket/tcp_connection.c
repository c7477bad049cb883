/*
 * Connections end with a reset, which leaves no TIME_WAIT at either end, so the same ports can be
 * used again at once. If the reset is lost, the receiver answers the next SYN with an ACK of the
 * old connection, and the sender's kernel resets that one and sends its SYN again.
 *
 * Switches hash the protocol too, so a probe of the route must be TCP. Without privilege only the
 * ICMP error about a SYN tells who sent it, so each probe takes the place of a connection.
 */
#include "transports/socket/tcp_connection.h"

#include <linux/sockios.h>
#include <linux/tcp.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "transports/socket/stamping.h"
#include "transports/socket/tcp_setup.h"
#include "transports/trace_socket.h"

/* Ends at the third tick. The kernel's own retries back off to minutes, and would miss a repair. */
#define PATIENCE (2500 * MILLISECOND)
#define DIAL_INTERVAL (900 * MILLISECOND)

/* A probe lets a handshake end first, since the receiver would refuse a second SYN meanwhile. */
#define HANDSHAKE_TIME (500 * MILLISECOND)

#define DEFAULT_TTL (-1)

/* What sleeping threads and delayed interrupts may add to a round trip. */
#define WAKING_US 500

/* The kernel counts the SYN as a byte. */
#define OPENING_BYTES (1 + HEADER_SIZE)

static const struct sockets *sockets_of(const struct connection *connection)
{
	return connection->run->state;
}

static struct flow_score *score_of(const struct connection *connection)
{
	return &connection->run->board->flow[connection->flow];
}

/* Fields that an older kernel lacks read 0. */
static struct tcp_info info_of(int fd)
{
	struct tcp_info info = { 0 };

	getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) });
	return info;
}

uint32_t tcp_retransmits(int fd)
{
	return info_of(fd).tcpi_total_retrans;
}

/* A timer has run out on data for which the receiver has room. A closed window is not the route. */
static bool is_retrying(const struct tcp_info *info)
{
	return (info->tcpi_unacked || info->tcpi_notsent_bytes) && info->tcpi_snd_wnd &&
	       (info->tcpi_retransmits || info->tcpi_backoff);
}

/* The hello has got through, and nothing as large as a full segment has. */
static bool passes_only_small_packets(const struct tcp_info *info)
{
	return info->tcpi_bytes_acked >= OPENING_BYTES &&
	       info->tcpi_bytes_acked <= info->tcpi_snd_mss && is_retrying(info) &&
	       info->tcpi_bytes_sent - info->tcpi_bytes_retrans >=
		       info->tcpi_bytes_acked + info->tcpi_snd_mss;
}

/* A closed socket is always ready, and so must leave the poller. */
static void watch(struct connection *connection, uint32_t events)
{
	int change = !events ? EPOLL_CTL_DEL : connection->watched ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;

	if (events != connection->watched &&
	    !tcp_watch(connection->run, change, connection->flow, events))
		connection->watched = events;
}

void connection_watch_room(struct connection *connection, bool wanted)
{
	watch(connection, wanted ? EPOLLIN | EPOLLOUT : EPOLLIN);
}

static void enter(struct connection *connection, enum connection_state state)
{
	connection->state = state;
	connection->moved = clock_now();
	if (state == CONNECTION_CLOSED)
		watch(connection, 0);
	else
		connection_watch_room(connection, state == CONNECTION_DIALLING);
}

/* Returns the rise. The kernel's counts have 32 bits, and so has this difference. */
static uint32_t follow_count(uint64_t *total, uint64_t *last, uint32_t kernel_count)
{
	uint32_t rise = kernel_count - (uint32_t)*last;

	*last = kernel_count;
	counter_add(total, rise);
	return rise;
}

/* The flow's score stands for loss on its route, so it leaves out what was sent again in vain. */
static struct tcp_info count_segments(struct connection *connection)
{
	struct tcp_info info = info_of(connection->fd);
	struct segment_counts *total = &connection->total, *last = &connection->last;
	struct flow_score *score = score_of(connection);
	uint32_t again, needless;

	if (!info.tcpi_data_segs_out)
		return info;
	if (info.tcpi_bytes_acked > info.tcpi_snd_mss)
		counter_set(&connection->delivered, true);
	counter_add(&score->segments,
		    follow_count(&total->sent, &last->sent, info.tcpi_data_segs_out));
	again = follow_count(&total->retransmitted, &last->retransmitted, info.tcpi_total_retrans);
	needless = follow_count(&total->needless, &last->needless, info.tcpi_dsack_dups);
	counter_add(&score->retransmits, again - MIN(again, needless));
	return info;
}

/* Unlike close(), this keeps the port, which nothing else on the host can then take. */
static void disconnect(struct connection *connection)
{
	if (connection->state >= CONNECTION_GREETED)
		count_segments(connection);
	enter(connection, CONNECTION_CLOSED);
	connection->probe.ttl = 0;
	(void)connect(connection->fd, &(struct sockaddr){ AF_UNSPEC }, sizeof(struct sockaddr));
	/* Old timestamps would pass for news of the next connection. */
	while (recv(connection->fd, NULL, 0, MSG_ERRQUEUE) >= 0)
		;
}

static void fail(struct connection *connection)
{
	if (sockets_of(connection)->reconnects) {
		struct tcp_info info = info_of(connection->fd);

		counter_set(&connection->lost_large, passes_only_small_packets(&info));
		disconnect(connection);
	}
	connection->suspect = true;
	connection->waiting.ttl = 0;
	if (clock_now() - connection->worked >= PATIENCE)
		counter_set(&score_of(connection)->broken, 1);
}

static int dial(struct connection *connection)
{
	const union address *far = &sockets_of(connection)->far;

	connection->dialled = clock_now();
	if (connect(connection->fd, &far->any, address_length(far)) < 0 && errno != EINPROGRESS)
		return -errno;
	enter(connection, CONNECTION_DIALLING);
	return 0;
}

static void redial(struct connection *connection)
{
	if (dial(connection) < 0)
		fail(connection);
}

static void set_ttl(const struct connection *connection, int ttl)
{
	if (sockets_of(connection)->far.any.sa_family == AF_INET)
		socket_set(connection->fd, SOL_IP, IP_TTL, ttl);
	else
		socket_set(connection->fd, SOL_IPV6, IPV6_UNICAST_HOPS, ttl);
}

/* Only while dialling, since on an open connection any ICMP error would then be fatal. */
static void queue_errors(const struct connection *connection, bool on)
{
	if (sockets_of(connection)->far.any.sa_family == AF_INET)
		socket_set(connection->fd, SOL_IP, IP_RECVERR, on);
	else
		socket_set(connection->fd, SOL_IPV6, IPV6_RECVERR, on);
}

/* If nobody answers, the kernel sends the SYN again with the usual TTL, and so connects. */
static void send_probe(struct connection *connection)
{
	disconnect(connection);
	connection->probe = connection->waiting;
	connection->waiting.ttl = 0;
	queue_errors(connection, true);
	set_ttl(connection, connection->probe.ttl);
	redial(connection);
	set_ttl(connection, DEFAULT_TTL);
}

void connection_order_probe(struct connection *connection, struct trace_probe probe)
{
	counter_set(&connection->ordered, (uint64_t)probe.serial << 8 | probe.ttl);
}

struct trace_probe connection_take_order(struct connection *connection)
{
	uint64_t order = counter_get(&connection->ordered)
				 ? __atomic_exchange_n(&connection->ordered, 0, __ATOMIC_RELAXED)
				 : 0;

	return (struct trace_probe){ .flow = (uint16_t)connection->flow,
				     .ttl = (uint8_t)order,
				     .serial = (uint8_t)(order >> 8) };
}

static bool is_shaking_hands(const struct connection *connection)
{
	return connection->state == CONNECTION_DIALLING && !connection->suspect &&
	       clock_now() < connection->dialled + HANDSHAKE_TIME;
}

void connection_probe(struct connection *connection, struct trace_probe probe)
{
	connection->waiting = probe;
	if (connection->state == CONNECTION_OPEN && connection->position != connection->resumed) {
		shutdown(connection->fd, SHUT_WR);
		enter(connection, CONNECTION_CLOSING);
	} else if (connection->state != CONNECTION_CLOSING && !is_shaking_hands(connection)) {
		send_probe(connection);
	}
}

void connection_end(struct connection *connection)
{
	if (connection->state == CONNECTION_CLOSING)
		send_probe(connection);
	else
		fail(connection);
}

int connection_create(struct connection *connection, const struct run *run, unsigned int flow,
		      uint16_t *port, struct error *error)
{
	struct sockets *sockets = run->state;
	int fd = sockets->flow[flow] = tcp_socket(run, error);

	*connection =
		(struct connection){ .run = run, .flow = flow, .fd = fd, .worked = clock_now() };
	if (fd < 0 || sockets_bind_flow(run, fd, flow, port, error) < 0)
		return -EIO;
	errno = -dial(connection);
	return errno ? error_from_errno(error, "cannot connect to %s",
					address_format_with_port(&sockets->far).text)
		     : 0;
}

int connection_greet(struct connection *connection)
{
	struct tcp_info info = info_of(connection->fd);
	char hello[HEADER_SIZE];

	header_write(hello, header_tag(connection->run->token, connection->flow),
		     connection->position);
	/* SYNs are no segments of data, so those that were sent again do not count either. */
	connection->last = (struct segment_counts){ .retransmitted = info.tcpi_total_retrans,
						    .needless = info.tcpi_dsack_dups };
	connection->acknowledged = 0;
	connection->resumed = connection->position;
	if (send(connection->fd, hello, sizeof(hello), 0) < 0) {
		int cause = errno;

		/* An ICMP error that came during connect() has not ended the attempt. */
		if (cause == EAGAIN)
			getsockopt(connection->fd, SOL_SOCKET, SO_ERROR, &cause,
				   &(socklen_t){ sizeof(cause) });
		fail(connection);
		return cause ? -cause : -EAGAIN;
	}
	enter(connection,
	      sockets_of(connection)->reconnects ? CONNECTION_GREETED : CONNECTION_OPEN);
	return 0;
}

static bool read_answer(const struct connection *connection, struct trace_answer *answer)
{
	struct control control;
	struct msghdr entry = control_message(&(struct iovec){ 0 }, &control);

	return recvmsg(connection->fd, &entry, MSG_ERRQUEUE) >= 0 &&
	       trace_socket_answer(&entry, &sockets_of(connection)->far, answer);
}

void connection_dialled(struct connection *connection)
{
	struct trace_answer answer = { .probe = connection->probe, .kind = ANSWER_ARRIVED };
	struct tcp_info info = info_of(connection->fd);
	bool connected = info.tcpi_bytes_acked > 0;
	bool answered = !connected && answer.probe.ttl && read_answer(connection, &answer);

	/* A second SYN has had another TTL. */
	if ((connected || answered) && answer.probe.ttl && !info.tcpi_total_retrans)
		run_hear(connection->run, &answer);
	if (connection->waiting.ttl) {
		send_probe(connection);
	} else if (answered && answer.kind == ANSWER_EXPIRED) {
		disconnect(connection);
		if (!connection->suspect)
			redial(connection);
	} else {
		queue_errors(connection, false);
		connection_greet(connection);
	}
}

/* Data that overtook a lost hello would have the receiver accept a connection that says nothing. */
bool connection_opens(struct connection *connection)
{
	int unacknowledged;

	if (connection->state != CONNECTION_GREETED ||
	    ioctl(connection->fd, SIOCOUTQ, &unacknowledged) < 0 || unacknowledged)
		return false;
	enter(connection, CONNECTION_OPEN);
	return true;
}

/* A handshake is not enough: a route may pass small packets only. */
static bool has_carried_data(const struct tcp_info *info)
{
	return info->tcpi_bytes_acked >
	       OPENING_BYTES + (info->tcpi_unacked ? info->tcpi_snd_mss : 0);
}

/* All has arrived, but the receiver's reset may have been lost. */
static bool awaits_reset(const struct connection *connection, const struct tcp_info *info)
{
	return connection->state == CONNECTION_CLOSING && !info->tcpi_unacked &&
	       !info->tcpi_notsent_bytes;
}

static void look_for_progress(struct connection *connection, uint64_t now)
{
	struct tcp_info info = count_segments(connection);

	if (info.tcpi_bytes_acked == connection->acknowledged && awaits_reset(connection, &info)) {
		send_probe(connection);
		return;
	}
	if (info.tcpi_bytes_acked == connection->acknowledged && is_retrying(&info))
		return;
	connection->acknowledged = info.tcpi_bytes_acked;
	connection->moved = now;
	if (!info.tcpi_unacked && !info.tcpi_notsent_bytes)
		connection->settled = connection->position;
	if (connection->suspect && has_carried_data(&info)) {
		connection->suspect = false;
		counter_set(&connection->lost_large, false);
		counter_set(&score_of(connection)->broken, 0);
	}
}

/* Only a run that reconnects follows the position. */
static bool is_idle(const struct connection *connection)
{
	return sockets_of(connection)->reconnects && connection->state == CONNECTION_OPEN &&
	       connection->settled == connection->position;
}

void connection_tend(struct connection *connection, uint64_t now)
{
	if (is_idle(connection))
		connection->moved = now;
	else if (connection->state >= CONNECTION_GREETED)
		look_for_progress(connection, now);
	if (connection->state >= CONNECTION_GREETED && !connection->suspect)
		connection->worked = connection->moved;
	if (connection->state != CONNECTION_CLOSED && now >= connection->moved + PATIENCE)
		fail(connection);
	if (connection->state == CONNECTION_CLOSED && now >= connection->dialled + DIAL_INTERVAL)
		redial(connection);
}

/* Behind a slow link with a deep queue the window is full too, and more would only queue. */
static bool stands_in_a_queue(const struct tcp_info *info)
{
	return info->tcpi_rtt > 2 * (uint64_t)info->tcpi_min_rtt + WAKING_US;
}

void connection_count_window(struct connection *connection, struct tally *tally)
{
	struct tcp_info info = info_of(connection->fd);
	uint64_t limited = info.tcpi_rwnd_limited + info.tcpi_sndbuf_limited;

	if (info.tcpi_busy_time < connection->sending_us || limited < connection->limited_us)
		return;
	counter_add(&tally->count[COUNT_SENDING_NS],
		    (info.tcpi_busy_time - connection->sending_us) * MICROSECOND);
	if (!stands_in_a_queue(&info))
		counter_add(&tally->count[COUNT_WINDOW_FULL_NS],
			    (limited - connection->limited_us) * MICROSECOND);
	connection->sending_us = info.tcpi_busy_time;
	connection->limited_us = limited;
}

static bool has_delivered(const struct run *run)
{
	const struct sockets *sockets = run->state;

	for (unsigned int i = 0; i < settings_flows(&run->settings); i++)
		if (counter_get(&sockets->connections[i].delivered))
			return true;
	return false;
}

/*
 * A route that has just died can look the same. So small packets must have passed again since, or
 * the run must never have delivered a full segment.
 */
static bool has_small_mtu(const struct connection *connection, const struct tcp_info *info)
{
	if (counter_get(&connection->lost_large))
		return info->tcpi_bytes_acked >= OPENING_BYTES || !has_delivered(connection->run);
	return passes_only_small_packets(info) && !has_delivered(connection->run);
}

bool connection_diagnose(const struct connection *connection, struct error *finding)
{
	struct tcp_info info = info_of(connection->fd);

	if (has_small_mtu(connection, &info)) {
		error_format(finding,
			     "the connection opened, but no packet of up to %u bytes gets "
			     "through: compare the MTUs along the path",
			     info.tcpi_pmtu);
		return true;
	}
	if (!info.tcpi_bytes_acked)
		error_format(finding, "the connection broke, and cannot be made again");
	else if (info.tcpi_unacked)
		error_format(finding, "no acknowledgement for %.1f s",
			     info.tcpi_last_ack_recv / 1000.0);
	else if (info.tcpi_notsent_bytes && !info.tcpi_snd_wnd)
		error_format(finding, "the receiver's window is closed");
	return false;
}
