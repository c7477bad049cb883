#include "transports/socket/tcp.h"

#include "transports/socket/probe.h"
#include "transports/socket/tcp_connection.h"

void channel_start(struct tcp_channel *channel, const struct lane *lane, unsigned int turn)
{
	const struct run *run = lane->run;

	*channel = (struct tcp_channel){
		.fd = flow_socket(lane, turn),
		.polls_first = run->settings.rate == RATE_MAX && run->settings.copy &&
			       run->settings.size >= LONG_MESSAGE,
		.echo_size = run->long_echoes ? sizeof(struct long_echo) : HEADER_SIZE,
	};
	stamping_start(&channel->stamping, run, channel->fd);
}

static int tcp_prepare(struct lane *lane, struct error *error)
{
	return (lane->run->role == ROLE_TX ? tcp_prepare_sender : tcp_prepare_receiver)(lane,
											error);
}

/* A send that finds no room has asked the poller to tell of it. */
static struct pollfd tcp_descriptor(struct lane *lane, bool for_room)
{
	return lane_poller(lane) < 0 ? sockets_descriptor(lane, for_room)
				     : (struct pollfd){ .fd = lane_poller(lane), .events = POLLIN };
}

static void order_probe(const struct run *run, struct trace_probe probe)
{
	const struct sockets *sockets = run->state;

	connection_order_probe(&sockets->connections[probe.flow], probe);
	run_call(run, probe.flow);
}

static const struct trace_ops tcp_trace_ops = { .send = order_probe };

static int tcp_interrupt_cpu(const struct run *run, unsigned int flow)
{
	const struct sockets *sockets = run->state;
	int cpu = -1;

	getsockopt(sockets->flow[flow], SOL_SOCKET, SO_INCOMING_CPU, &cpu,
		   &(socklen_t){ sizeof(cpu) });
	return cpu;
}

const struct burst_ops tcp_ops = {
	.locate = sockets_locate,
	.open = tcp_open,
	.connect = tcp_connect,
	.diagnose = tcp_diagnose,
	.close = tcp_close,
	.inspect = tcp_inspect,
	.interrupt_cpu = tcp_interrupt_cpu,
	.flush = tcp_flush,
	.probe = &socket_probe_ops,
	.trace = &tcp_trace_ops,
	.prepare = tcp_prepare,
	.send = tcp_send,
	.collect_echoes = tcp_collect_echoes,
	.split_round_trip = tcp_split_round_trip,
	.attend = tcp_attend,
	.receive = tcp_receive,
	.release = sockets_release,
	.descriptor = tcp_descriptor,
};
