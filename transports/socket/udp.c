/*
 * UDP's sockets. A receiver has one port however many streams there are, so that a firewall needs
 * one hole, and is not connected, so that it sees strays and can count them.
 */
#include "transports/socket/udp.h"

#include <inttypes.h>
#include <linux/ethtool.h>
#include <linux/filter.h>
#include <linux/sock_diag.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "common/clock.h"
#include "transports/socket/probe.h"
#include "transports/trace_socket.h"

#define AUTOMATIC_DATAGRAMS 4
#define RECEIVE_BUFFER (32 * MIB)

/* A datagram counts against its socket until the NIC reports it sent, which it may put off. */
#define COMPLETION_DELAY (256 * MICROSECOND)

/* The kernel doubles this. A qdisc must hold it all, and fq takes 100 of a flow. */
#define MOST_DATAGRAMS_QUEUED 32

/* veth and tap claim this speed, whatever lies behind them. */
#define NOMINAL_SPEED (10 * GIGABIT)

/* The smallest MTU that IPv4 hosts must take whole, less the headers. */
#define ALWAYS_FITS 548

/* The tool must not be the cause of loss. The plain option is cut down to net.core.rmem_max. */
static void enlarge_receive_buffer(int fd)
{
	if (socket_set(fd, SOL_SOCKET, SO_RCVBUFFORCE, RECEIVE_BUFFER) < 0)
		socket_set(fd, SOL_SOCKET, SO_RCVBUF, INT32_MAX / 2);
}

/* 0 unless it is known, and more than the default buffer is likely to fill. */
static uint64_t high_speed_of(int fd, const char *device)
{
	struct ethtool_cmd link = { .cmd = ETHTOOL_GSET };
	struct ifreq call = { .ifr_data = (void *)&link };

	text_copy(call.ifr_name, sizeof(call.ifr_name), device);
	if (ioctl(fd, SIOCETHTOOL, &call) < 0 || ethtool_cmd_speed(&link) > INT32_MAX ||
	    ethtool_cmd_speed(&link) * MEGABIT <= NOMINAL_SPEED)
		return 0;
	return ethtool_cmd_speed(&link) * MEGABIT;
}

/* Of one stream. More than the rate needs would overflow a qdisc, where less holds us back. */
static int send_buffer_size(const struct run *run)
{
	const struct sockets *sockets = run->state;
	const struct settings *settings = &run->settings;
	uint64_t rate = settings->rate == RATE_MAX
				? high_speed_of(sockets->flow[0], sockets->site.device)
				: settings->rate;
	uint64_t datagram = MIN(udp_segments(settings->size), run->batch) * settings->size;

	/* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): there is always a stream */
	return (int)MIN(rate / 8 / settings->streams / (SECOND / COMPLETION_DELAY),
			MOST_DATAGRAMS_QUEUED * datagram);
}

/* A thread with several flows sets their buffers anew. The plain option stops at wmem_max. */
static void enlarge_send_buffers(const struct run *run)
{
	const struct sockets *sockets = run->state;
	int wanted = send_buffer_size(run), present = 0;

	getsockopt(sockets->flow[0], SOL_SOCKET, SO_SNDBUF, &present,
		   &(socklen_t){ sizeof(present) });
	for (unsigned int i = 0; i < settings_flows(&run->settings) && 2 * wanted > present; i++)
		if (socket_set(sockets->flow[i], SOL_SOCKET, SO_SNDBUFFORCE, wanted) < 0)
			socket_set(sockets->flow[i], SOL_SOCKET, SO_SNDBUF, wanted);
}

/* The flow in a datagram's header, modulo @streams, is the index of the socket that gets it. */
static int steer_by_flow(int fd, unsigned int streams, struct error *error)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, HEADER_ECHO_BYTE),
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 0x7f),
		BPF_STMT(BPF_ALU | BPF_LSH | BPF_K, 8),
		BPF_STMT(BPF_MISC | BPF_TAX, 0),
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, HEADER_FLOW_BYTE),
		BPF_STMT(BPF_ALU | BPF_OR | BPF_X, 0),
		BPF_STMT(BPF_ALU | BPF_MOD | BPF_K, streams),
		BPF_STMT(BPF_RET | BPF_A, 0),
	};
	struct sock_fprog program = { ARRAY_SIZE(code), code };

	if (setsockopt(fd, SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &program, sizeof(program)) < 0)
		return error_from_errno(error, "cannot steer streams to their sockets");
	return 0;
}

static int bind_receivers(struct run *run, uint16_t *port, struct error *error)
{
	struct sockets *sockets = run->state;

	for (unsigned int i = 0; i < run->settings.streams; i++) {
		int fd = sockets->flow[i] = sockets_create(run, SOCK_DGRAM, error);

		if (fd < 0)
			return fd;
		enlarge_receive_buffer(fd);
		/* The first bind is exclusive, so that a port in use is noticed and not shared. */
		if (i) {
			socket_set(sockets->flow[0], SOL_SOCKET, SO_REUSEPORT, 1);
			socket_set(fd, SOL_SOCKET, SO_REUSEPORT, 1);
		}
		if (sockets_bind_flow(run, fd, 0, port, error) < 0)
			return -EADDRINUSE;
	}
	return run->settings.streams > 1
		       ? steer_by_flow(sockets->flow[0], run->settings.streams, error)
		       : 0;
}

static int udp_open(struct run *run, const struct end_request *request, struct end_reply *reply,
		    struct error *error)
{
	uint16_t port = request->port;
	int rc;

	sockets_open(run, (uint64_t)AUTOMATIC_DATAGRAMS * udp_segments(run->settings.size));
	if (run->role == ROLE_TX)
		return 0;
	run->long_echoes = request->orders.long_echoes;
	rc = bind_receivers(run, &port, error);
	if (rc < 0)
		return rc;
	sockets_announce(run, port, reply);
	reply->endpoint.probe_port = run->long_echoes ? port : 0;
	return 0;
}

/* There is no handshake: a link that drops everything must read as 100% loss, not as a failure. */
static int udp_connect(struct run *run, const struct endpoint *endpoint, struct end_reply *reply,
		       struct error *error)
{
	struct sockets *sockets = run->state;

	if (run->role == ROLE_RX)
		return 0;
	if (endpoint_address(endpoint, &sockets->site, &sockets->far, error) < 0)
		return -EINVAL;
	run->long_echoes = endpoint->long_echoes;
	for (unsigned int i = 0; i < settings_flows(&run->settings); i++) {
		struct flow_ports *ports = list_append(&reply->flows);

		ports->destination = address_port(&sockets->far);
		sockets->flow[i] =
			sockets_dial_datagrams(run, &sockets->far, i, &ports->source, error);
		if (sockets->flow[i] < 0)
			return sockets->flow[i];
		if (run->traced)
			trace_socket_listen(sockets->flow[i], sockets->far.any.sa_family);
	}
	enlarge_send_buffers(run);
	sockets->flow_probes.measured = endpoint->probe_port;
	return 0;
}

static void udp_diagnose(struct run *run, uint64_t since, struct error *finding)
{
	const struct sockets *sockets = run->state;
	int refusal =
		counter_get(&sockets->refused) >= since ? (int)counter_get(&sockets->refusal) : 0;

	if (run->settings.size > ALWAYS_FITS && probes_return(run))
		error_format(finding,
			     "small datagrams get through and those of %" PRIu64
			     " bytes do not: compare the MTUs along the path",
			     run->settings.size);
	else if (refusal == EPERM)
		error_format(finding, "the sender's firewall drops the datagrams");
	else if (refusal)
		error_format(finding, "the network answers: %s", strerror(refusal));
}

/* The kernel counts what GRO merged as one drop. Those are taken to be as large as what came. */
static int udp_inspect(struct run *run, struct error *error)
{
	struct sockets *sockets = run->state;

	for (unsigned int i = 0; i < run->settings.streams && run->role == ROLE_RX; i++) {
		uint64_t *count = run->board->stream[i].tally.count;
		uint64_t bundles = MAX(counter_get(&count[COUNT_BUNDLES]), 1);
		uint64_t each = MAX(howmany(counter_get(&count[COUNT_MESSAGES]), bundles), 1);
		uint32_t memory[SK_MEMINFO_VARS];

		if (getsockopt(sockets->flow[i], SOL_SOCKET, SO_MEMINFO, memory,
			       &(socklen_t){ sizeof(memory) }) < 0)
			continue;
		counter_add(&count[COUNT_OVERFLOWED],
			    each * (memory[SK_MEMINFO_DROPS] - sockets->drops[i]));
		sockets->drops[i] = memory[SK_MEMINFO_DROPS];
	}
	return 0;
}

static int udp_prepare(struct lane *lane, struct error *error)
{
	return (lane->run->role == ROLE_TX ? udp_prepare_sender : udp_prepare_receiver)(lane,
											error);
}

/* All that the control thread wants sent on a flow's socket goes out here. */
static void udp_attend(struct lane *lane)
{
	probes_attend(lane);
}

static struct pollfd udp_descriptor(struct lane *lane, bool for_room)
{
	return lane_poller(lane) < 0 ? sockets_descriptor(lane, for_room)
				     : udp_await_flows(lane, for_room);
}

const struct burst_ops udp_ops = {
	.locate = sockets_locate,
	.open = udp_open,
	.connect = udp_connect,
	.diagnose = udp_diagnose,
	.close = sockets_close,
	.inspect = udp_inspect,
	.probe = &flow_probe_ops,
	.trace = &udp_trace_ops,
	.prepare = udp_prepare,
	.send = udp_send,
	.collect_echoes = udp_collect_echoes,
	.split_round_trip = udp_split_round_trip,
	.attend = udp_attend,
	.receive = udp_receive,
	.release = sockets_release,
	.descriptor = udp_descriptor,
};
