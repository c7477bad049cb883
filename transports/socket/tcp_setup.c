/*
 * A sender opens each connection with a header that names the run's token and the stream. The
 * receiver takes only those, and counts any other connection as a stray.
 */
#include "transports/socket/tcp_setup.h"

#include <linux/tcp.h>
#include <unistd.h>

#include "common/clock.h"
#include "transports/socket/probe.h"

#define AUTOMATIC_BURST (256 * KIB)
#define BACKLOG (4 * MAX_STREAMS)

/* The sender knows better why a connection failed, so it gives up first. */
#define CONNECT_PATIENCE (3 * SECOND)
#define ACCEPT_PATIENCE (CONNECT_PATIENCE + 500 * MILLISECOND)

/* Accepted connections that have yet to say who they are. The listener is the first entry. */
struct lobby {
	unsigned int count;
	struct pollfd fds[1 + BACKLOG + 1];
};

static void count_stray(struct run *run)
{
	counter_add(&run->board->stream[0].tally.count[COUNT_STRAY_CONNECTIONS], 1);
}

/* A run ends with everything counted, so a reset loses nothing and leaves no TIME_WAIT. */
static void tune(const struct run *run, int fd)
{
	const struct linger reset = { .l_onoff = 1 };

	setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
	/* At full rate, letting the kernel fill its segments is worth more than promptness. */
	if (run->role == ROLE_RX || run->settings.rate != RATE_MAX)
		socket_set(fd, IPPROTO_TCP, TCP_NODELAY, 1);
}

int tcp_open(struct run *run, const struct end_request *request, struct end_reply *reply,
	     struct error *error)
{
	struct sockets *sockets = run->state;
	uint16_t port = request->port;
	uint64_t burst = run->settings.copy ? AUTOMATIC_BURST : BODY_PERIOD;

	sockets_choose_batch(run, burst / run->settings.size);
	if (run->role == ROLE_TX)
		return 0;
	sockets->listener = sockets_create(run, SOCK_STREAM, error);
	if (sockets->listener < 0)
		return sockets->listener;
	socket_set(sockets->listener, SOL_SOCKET, SO_REUSEADDR, 1);
	if (sockets_bind(run, sockets->listener, &port, error) < 0)
		return -EADDRINUSE;
	if (listen(sockets->listener, BACKLOG) < 0)
		return error_from_errno(error, "cannot listen on port %u", port);
	run->long_echoes = request->orders.long_echoes;
	sockets_announce(run, port, reply);
	if (run->long_echoes)
		reply->endpoint.probe_port = probes_listen(run);
	return 0;
}

static int dial(struct run *run, unsigned int index, struct error *error)
{
	struct sockets *sockets = run->state;
	int fd = sockets->flow[index] = sockets_create(run, SOCK_STREAM, error);

	if (fd < 0 || sockets_bind(run, fd, &(uint16_t){ 0 }, error) < 0)
		return -EIO;
	tune(run, fd);
	if (connect(fd, &sockets->far.any, address_length(&sockets->far)) < 0 &&
	    errno != EINPROGRESS)
		return error_from_errno(error, "cannot connect to %s",
					address_format_with_port(&sockets->far).text);
	return 0;
}

static int greet(struct run *run, unsigned int index, uint64_t deadline, struct error *error)
{
	struct sockets *sockets = run->state;
	struct pollfd fds[2] = { { .fd = sockets->flow[index], .events = POLLOUT } };
	char hello[HEADER_SIZE];

	header_write(hello, header_tag(run->token, index), 0);
	errno = -run_wait(fds, 1, deadline);
	if (errno || send(fds[0].fd, hello, sizeof(hello), 0) < 0)
		return error_from_errno(error, "cannot connect to %s",
					address_format_with_port(&sockets->far).text);
	return 0;
}

static int connect_streams(struct run *run, const struct endpoint *endpoint, struct error *error)
{
	struct sockets *sockets = run->state;
	uint64_t deadline = clock_now() + CONNECT_PATIENCE;
	int rc = endpoint_address(endpoint, &sockets->site, &sockets->far, error);

	for (unsigned int i = 0; i < run->settings.streams && !rc; i++)
		rc = dial(run, i, error);
	for (unsigned int i = 0; i < run->settings.streams && !rc; i++)
		rc = greet(run, i, deadline, error);
	run->long_echoes = endpoint->long_echoes;
	if (!rc)
		probes_connect(run, endpoint->probe_port);
	return rc;
}

static void lobby_remove(struct lobby *lobby, unsigned int index)
{
	lobby->count--;
	memmove(&lobby->fds[index], &lobby->fds[index + 1],
		(lobby->count - index) * sizeof(lobby->fds[0]));
}

static void turn_away(struct run *run, struct lobby *lobby, unsigned int index)
{
	close(lobby->fds[index].fd);
	lobby_remove(lobby, index);
	count_stray(run);
}

static void admit(struct run *run, struct lobby *lobby)
{
	int fd = accept4(lobby->fds[0].fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0)
		return;
	if (lobby->count > BACKLOG)
		turn_away(run, lobby, 1);
	lobby->fds[lobby->count++] = (struct pollfd){ .fd = fd, .events = POLLIN };
}

/* Returns whether the connection is one of the run's. Either way it leaves the lobby. */
static bool identify(struct run *run, struct lobby *lobby, unsigned int index)
{
	struct sockets *sockets = run->state;
	int fd = lobby->fds[index].fd;
	char hello[HEADER_SIZE] = { 0 };
	bool whole = recv(fd, hello, sizeof(hello), 0) == sizeof(hello);
	unsigned int flow = (uint8_t)hello[HEADER_FLOW_BYTE];

	if (!whole || flow >= run->settings.streams || sockets->flow[flow] >= 0 ||
	    header_read(hello).tag != header_tag(run->token, flow)) {
		turn_away(run, lobby, index);
		return false;
	}
	tune(run, fd);
	sockets->flow[flow] = fd;
	lobby_remove(lobby, index);
	return true;
}

static int accept_streams(struct run *run, struct error *error)
{
	struct sockets *sockets = run->state;
	struct lobby lobby = { 1, { { .fd = sockets->listener, .events = POLLIN } } };
	uint64_t deadline = clock_now() + ACCEPT_PATIENCE, missing = run->settings.streams;

	while (missing && clock_now() < deadline && !run_wait(lobby.fds, lobby.count, deadline)) {
		for (unsigned int i = lobby.count - 1; i > 0; i--)
			if (lobby.fds[i].revents)
				missing -= identify(run, &lobby, i);
		if (lobby.fds[0].revents)
			admit(run, &lobby);
	}
	while (lobby.count > 1)
		turn_away(run, &lobby, 1);
	return missing ? error_set(error, ETIMEDOUT, "the sender did not connect") : 0;
}

int tcp_connect(struct run *run, const struct endpoint *endpoint, struct end_reply *reply,
		struct error *error)
{
	return run->role == ROLE_TX ? connect_streams(run, endpoint, error)
				    : accept_streams(run, error);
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

/* The kernel's counts have 32 bits, and so has this difference. */
static void follow_count(uint64_t *count, uint32_t kernel_count)
{
	if (kernel_count)
		counter_add(count, kernel_count - (uint32_t)*count);
}

/* Both count packets on the wire, however many TSO made of one, and the first includes the second.
 */
static void count_segments(struct run *run)
{
	const struct sockets *sockets = run->state;

	for (unsigned int i = 0; i < run->settings.streams; i++) {
		uint64_t *count = run->board->stream[i].tally.count;
		struct tcp_info info = info_of(sockets->flow[i]);

		follow_count(&count[COUNT_SEGMENTS], info.tcpi_data_segs_out);
		follow_count(&count[COUNT_RETRANSMITS], info.tcpi_total_retrans);
		follow_count(&count[COUNT_NEEDLESS_RETRANSMITS], info.tcpi_dsack_dups);
	}
}

static void refuse_latecomers(struct run *run)
{
	const struct sockets *sockets = run->state;

	for (int i = 0; i < BACKLOG; i++) {
		int fd = accept4(sockets->listener, NULL, NULL, SOCK_CLOEXEC);

		if (fd < 0)
			return;
		close(fd);
		count_stray(run);
	}
}

int tcp_inspect(struct run *run, struct error *error)
{
	if (run->role == ROLE_TX)
		count_segments(run);
	else
		refuse_latecomers(run);
	return 0;
}

void tcp_flush(struct run *run)
{
	const struct sockets *sockets = run->state;

	for (unsigned int i = 0; i < run->settings.streams; i++)
		socket_set(sockets->flow[i], IPPROTO_TCP, TCP_NODELAY, 1);
}

void tcp_diagnose(struct run *run, uint64_t since, struct error *finding)
{
	const struct sockets *sockets = run->state;

	for (unsigned int i = 0; i < run->settings.streams && !*finding->message; i++) {
		struct tcp_info info = info_of(sockets->flow[i]);
		uint64_t sent = info.tcpi_bytes_sent - info.tcpi_bytes_retrans;

		if (info.tcpi_bytes_acked <= info.tcpi_snd_mss &&
		    sent >= info.tcpi_bytes_acked + info.tcpi_snd_mss)
			error_format(finding,
				     "the connection opened, but no packet of up to %u bytes gets "
				     "through: compare the MTUs along the path",
				     info.tcpi_pmtu);
		else if (info.tcpi_unacked)
			error_format(finding, "no acknowledgement for %.1f s",
				     info.tcpi_last_ack_recv / 1000.0);
		else if (info.tcpi_notsent_bytes && !info.tcpi_snd_wnd)
			error_format(finding, "the receiver's window is closed");
	}
}
