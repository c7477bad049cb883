/*
 * A sender opens each connection with a hello: a header that names the run's token and the flow,
 * and has the bytes that the flow has sent before in place of a sequence number. The receiver takes
 * only those, and counts any other connection as a stray.
 *
 * A warm run of several flows goes on while any of them works, and connects the others again. Any
 * other run needs all of its connections, and fails with the first that does.
 */
#include "transports/socket/tcp_setup.h"

#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "transports/socket/probe.h"
#include "transports/socket/tcp_connection.h"

#define AUTOMATIC_BURST (256 * KIB)
#define BACKLOG (2 * MAX_FLOWS)
#define STRAYS_AT_ONCE 256

/* The sender knows better why a connection failed, so it gives up first. */
#define CONNECT_PATIENCE (3 * SECOND)
#define ACCEPT_PATIENCE (CONNECT_PATIENCE + 500 * MILLISECOND)

/* After the first flow has connected, for those that can be left to connect later. */
#define STRAGGLER_PATIENCE (200 * MILLISECOND)

/* For this long the kernel keeps a connection that has said nothing from being accepted. */
#define HELLO_PATIENCE_SECONDS 7

int tcp_socket(const struct run *run, struct error *error)
{
	const struct linger reset = { .l_onoff = 1 };
	int fd = sockets_create(run, SOCK_STREAM, error);

	if (fd < 0)
		return fd;
	/* A run ends with everything counted, so a reset loses nothing and leaves no TIME_WAIT. */
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
	/* Paths may share a source port, so that which one starts first changes no port. */
	socket_set(fd, SOL_SOCKET, SO_REUSEADDR, 1);
	/* The kernel draws a flow label for each connection, and again after a timeout. */
	socket_set(fd, SOL_IPV6, IPV6_AUTOFLOWLABEL, 0);
#ifdef SO_TXREHASH
	socket_set(fd, SOL_SOCKET, SO_TXREHASH, 0);
#endif
	/* At full rate, letting the kernel fill its segments is worth more than promptness. */
	if (run->role == ROLE_RX || !tcp_is_bulk_transfer(run))
		socket_set(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	return fd;
}

int tcp_open(struct run *run, const struct end_request *request, struct end_reply *reply,
	     struct error *error)
{
	struct sockets *sockets = run->state;
	uint16_t port = request->port;
	uint64_t burst = run->settings.copy ? AUTOMATIC_BURST : BODY_PERIOD;

	sockets_open(run, burst / run->settings.size);
	if (run->role == ROLE_TX)
		return 0;
	sockets->listener = tcp_socket(run, error);
	if (sockets->listener < 0)
		return sockets->listener;
	socket_set(sockets->listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, HELLO_PATIENCE_SECONDS);
	if (sockets_bind_flow(run, sockets->listener, 0, &port, error) < 0)
		return -EADDRINUSE;
	if (listen(sockets->listener, BACKLOG) < 0)
		return error_from_errno(error, "cannot listen on port %u", port);
	run->long_echoes = request->orders.long_echoes;
	sockets_announce(run, port, reply);
	if (run->long_echoes)
		reply->endpoint.probe_port = probes_listen(run);
	return 0;
}

static int watch(const struct run *run, int change, unsigned int flow, int fd,
		 struct epoll_event event)
{
	const struct sockets *sockets = run->state;
	/* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): there is always a stream */
	int poller = sockets->poller[flow % run->settings.streams];

	event.data.u64 |= flow / run->settings.streams;
	return poller < 0 ? 0 : epoll_ctl(poller, change, fd, &event);
}

int tcp_watch(const struct run *run, int change, unsigned int flow, uint32_t events)
{
	const struct sockets *sockets = run->state;

	return watch(run, change, flow, sockets->flow[flow],
		     (struct epoll_event){ events, { .u64 = 0 } });
}

/* A thread with one connection for good sleeps on that, which is cheaper. */
static int create_pollers(struct run *run, struct error *error)
{
	struct sockets *sockets = run->state;

	for (unsigned int i = 0; i < run->settings.streams; i++) {
		if (!sockets->reconnects && settings_share(&run->settings, run->role, i).count == 1)
			continue;
		sockets->poller[i] = epoll_create1(EPOLL_CLOEXEC);
		if (sockets->poller[i] < 0)
			return error_from_errno(error, "cannot watch the flows");
	}
	return 0;
}

/* Returns how many have connected, and in *@cause the errno of the others. */
static unsigned int greet_flows(struct run *run, int *cause)
{
	struct sockets *sockets = run->state;
	unsigned int flows = settings_flows(&run->settings), pending = flows, connected = 0;
	auto_free struct pollfd *fds = must_calloc(flows + 1, sizeof(*fds));
	uint64_t deadline = clock_now() + CONNECT_PATIENCE;

	for (unsigned int i = 0; i < flows; i++)
		fds[i] = (struct pollfd){ .fd = sockets->flow[i], .events = POLLOUT };
	while (pending) {
		int rc = run_wait(fds, flows, deadline);

		if (rc < 0) {
			*cause = *cause ? *cause : -rc;
			break;
		}
		for (unsigned int i = 0; i < flows; i++) {
			if (!fds[i].revents)
				continue;
			fds[i].fd = -1;
			pending--;
			rc = connection_greet(&sockets->connections[i]);
			if (rc < 0)
				*cause = -rc;
			else if (!connected++ && sockets->reconnects)
				deadline = MIN(deadline, clock_now() + STRAGGLER_PATIENCE);
		}
	}
	return connected;
}

static int await_flows(struct run *run, struct error *error)
{
	const struct sockets *sockets = run->state;
	int cause = 0;
	unsigned int flows = settings_flows(&run->settings), connected = greet_flows(run, &cause);

	if (connected >= (sockets->reconnects ? 1 : flows))
		return 0;
	errno = cause;
	if (!connected)
		return error_from_errno(error, "cannot connect to %s",
					address_format_with_port(&sockets->far).text);
	return error_from_errno(error, "%u of %u flows cannot connect to %s", flows - connected,
				flows, address_format_with_port(&sockets->far).text);
}

static int connect_flows(struct run *run, const struct endpoint *endpoint, struct end_reply *reply,
			 struct error *error)
{
	struct sockets *sockets = run->state;
	unsigned int flows = settings_flows(&run->settings);
	int rc = endpoint_address(endpoint, &sockets->site, &sockets->far, error);

	sockets->connections = must_calloc(flows, sizeof(struct connection));
	for (unsigned int i = 0; i < flows && !rc; i++) {
		struct flow_ports *ports = list_append(&reply->flows);

		ports->destination = address_port(&sockets->far);
		rc = connection_create(&sockets->connections[i], run, i, &ports->source, error);
	}
	if (!rc)
		rc = await_flows(run, error);
	if (!rc)
		probes_connect(run, endpoint->probe_port);
	return rc;
}

static void turn_away(const struct run *run, int fd)
{
	close(fd);
	counter_add(&run->board->stream[0].tally.count[COUNT_STRAY_CONNECTIONS], 1);
}

static int accept_caller(const struct run *run)
{
	const struct sockets *sockets = run->state;

	return accept4(sockets->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

/* Returns a connection of one of the run's flows, with its hello still unread; or -1. */
static int accept_flow(const struct run *run, unsigned int *flow)
{
	int fd = accept_caller(run);
	char hello[HEADER_SIZE] = { 0 };
	bool whole = fd >= 0 && recv(fd, hello, sizeof(hello), MSG_PEEK) == sizeof(hello);

	*flow = tag_flow(header_read(hello).tag);
	if (whole && *flow < settings_flows(&run->settings) &&
	    header_read(hello).tag == header_tag(run->token, *flow))
		return fd;
	if (fd >= 0)
		turn_away(run, fd);
	return -1;
}

void tcp_admit(const struct run *run)
{
	unsigned int flow;
	int fd = accept_flow(run, &flow);
	struct epoll_event offer = { EPOLLIN, { .u64 = (uint64_t)(fd + 1) << 32 } };

	if (fd >= 0 && watch(run, EPOLL_CTL_ADD, flow, fd, offer) < 0)
		close(fd);
}

uint64_t tcp_adopt(const struct run *run, unsigned int flow, int fd)
{
	struct sockets *sockets = run->state;
	char hello[HEADER_SIZE] = { 0 };

	fd_close(&sockets->flow[flow]);
	sockets->flow[flow] = fd;
	tcp_watch(run, sockets->reconnects ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, flow, EPOLLIN);
	recv(fd, hello, sizeof(hello), 0);
	return header_read(hello).sequence;
}

static int accept_flows(struct run *run, struct error *error)
{
	const struct sockets *sockets = run->state;
	struct pollfd fds[2] = { { .fd = sockets->listener, .events = POLLIN } };
	uint64_t deadline = clock_now() + ACCEPT_PATIENCE;
	unsigned int missing = settings_flows(&run->settings), flow;

	while (missing && clock_now() < deadline && !run_wait(fds, 1, deadline)) {
		int fd = accept_flow(run, &flow);

		if (fd >= 0 && sockets->flow[flow] >= 0) {
			turn_away(run, fd);
		} else if (fd >= 0) {
			tcp_adopt(run, flow, fd);
			missing--;
		}
	}
	return missing ? error_set(error, ETIMEDOUT, "the sender did not connect") : 0;
}

/* The first thread accepts for all. */
static int keep_listening(struct run *run, struct error *error)
{
	const struct sockets *sockets = run->state;
	struct epoll_event event = { EPOLLIN, { .u64 = EVENT_OF_LISTENER } };

	return watch(run, EPOLL_CTL_ADD, 0, sockets->listener, event) < 0
		       ? error_from_errno(error, "cannot watch the listener")
		       : 0;
}

int tcp_connect(struct run *run, const struct endpoint *endpoint, struct end_reply *reply,
		struct error *error)
{
	struct sockets *sockets = run->state;

	if (run->role == ROLE_TX)
		run->long_echoes = endpoint->long_echoes;
	/* A peer that is too old for long echoes also takes no second connection for a flow. */
	sockets->reconnects = !run->trial && run->long_echoes && settings_flows(&run->settings) > 1;
	/* A probe takes its flow's connection away, so each thread must have another. */
	run->traced &= sockets->reconnects && run->settings.flows >= 2 * run->settings.streams;
	if (create_pollers(run, error) < 0)
		return -EIO;
	if (run->role == ROLE_TX)
		return connect_flows(run, endpoint, reply, error);
	return sockets->reconnects ? keep_listening(run, error) : accept_flows(run, error);
}

static void inspect_stream(struct run *run, unsigned int stream)
{
	const struct sockets *sockets = run->state;
	struct share share = settings_share(&run->settings, ROLE_TX, stream);
	uint64_t *count = run->board->stream[stream].tally.count;
	struct segment_counts sum = { 0 };
	uint64_t now = clock_now();

	for (unsigned int turn = 0; turn < share.count; turn++) {
		struct connection *connection = &sockets->connections[share_flow(share, turn)];

		if (!sockets->reconnects)
			connection_tend(connection, now);
		if (run->trial)
			connection_count_window(connection, &run->board->stream[stream].tally);
		sum.needless += counter_get(&connection->total.needless);
		sum.retransmitted += counter_get(&connection->total.retransmitted);
		sum.sent += counter_get(&connection->total.sent);
	}
	counter_set(&count[COUNT_SEGMENTS], sum.sent);
	counter_set(&count[COUNT_RETRANSMITS], sum.retransmitted);
	counter_set(&count[COUNT_NEEDLESS_RETRANSMITS], sum.needless);
	if (sockets->reconnects)
		run_call(run, stream);
}

static void refuse_latecomers(struct run *run)
{
	for (int i = 0, fd; i < STRAYS_AT_ONCE && (fd = accept_caller(run)) >= 0; i++)
		turn_away(run, fd);
}

int tcp_inspect(struct run *run, struct error *error)
{
	for (unsigned int i = 0; i < run->settings.streams && run->role == ROLE_TX; i++)
		inspect_stream(run, i);
	if (run->role == ROLE_RX && !run_reconnects(run))
		refuse_latecomers(run);
	return 0;
}

void tcp_flush(struct run *run)
{
	const struct sockets *sockets = run->state;

	for (unsigned int i = 0; i < settings_flows(&run->settings); i++)
		socket_set(sockets->flow[i], IPPROTO_TCP, TCP_NODELAY, 1);
}

/* The first flow that has a finding speaks for all, unless another has evidence about the MTU. */
void tcp_diagnose(struct run *run, uint64_t since, struct error *finding)
{
	const struct sockets *sockets = run->state;
	bool mtu = false;

	for (unsigned int i = 0; i < settings_flows(&run->settings) && !mtu; i++) {
		struct error own = { 0 };

		mtu = connection_diagnose(&sockets->connections[i], &own);
		if (mtu || !*finding->message)
			*finding = own;
	}
}

/* Their hellos are unread, so all of them are ready. */
static void close_newcomers(int poller)
{
	struct epoll_event event;

	while (epoll_wait(poller, &event, 1, 0) > 0 && event_newcomer(event.data.u64) >= 0)
		close(event_newcomer(event.data.u64));
}

void tcp_close(struct run *run)
{
	struct sockets *sockets = run->state;

	fd_close(&sockets->listener);
	sockets_close_flows(run);
	for (unsigned int i = 0; i < run->settings.streams && sockets->reconnects; i++)
		close_newcomers(sockets->poller[i]);
	free(sockets->connections);
	sockets_close(run);
}
