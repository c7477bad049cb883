/* Probes of RoCE v2's routes: plain UDP through the kernel, with a flow's addresses and ports. */
#include <sys/epoll.h>

#include "common/file.h"
#include "transports/rdma/rdma.h"
#include "transports/rdma/reach.h"
#include "transports/trace_socket.h"

/* After the C library's headers, which it then does not repeat. */
#include <linux/in6.h>

/* Older kernel headers then leave these out as well. */
#ifndef IPV6_FLOWLABEL_MGR
#define IPV6_FLOWLABEL_MGR 32
#define IPV6_FLOWINFO_SEND 33
#endif

/* Traceroute's, on which nothing listens. */
#define SCOUT_PORT 33434

/* The port is an ephemeral one, which others may want: it is held only for a trace's answers. */
#define SOCKET_LIFE (5 * SECOND)

struct routes {
	int epoll;
	struct reach reach;
	struct route {
		int fd;
		uint64_t used;
		struct trace_probe latest;
		unsigned int heard; /* the highest TTL at which a switch has answered that trace */
	} flow[];
};

void routes_open(struct run *run)
{
	struct fabric *fabric = run->state;
	int epoll = epoll_create1(EPOLL_CLOEXEC);

	run->traced = epoll >= 0;
	if (epoll < 0)
		return;
	fabric->routes =
		must_calloc(1, sizeof(struct routes) + fabric->flows * sizeof(struct route));
	fabric->routes->epoll = epoll;
	for (unsigned int flow = 0; flow < fabric->flows; flow++)
		fabric->routes->flow[flow].fd = -1;
	run->trace_input = (struct pollfd){ .fd = epoll, .events = POLLIN };
}

void routes_expire(const struct fabric *fabric, uint64_t now)
{
	for (unsigned int flow = 0; fabric->routes && flow < fabric->flows; flow++)
		if (now >= fabric->routes->flow[flow].used + SOCKET_LIFE)
			fd_close(&fabric->routes->flow[flow].fd);
}

void routes_close(const struct fabric *fabric)
{
	routes_expire(fabric, NEVER);
	if (fabric->routes)
		fd_close(&fabric->routes->epoll);
	free(fabric->routes);
}

/* Switches may hash IPv6's flow label too. Soft-RoCE leaves it 0. */
static uint32_t label_on_wire(const struct run *run, unsigned int flow)
{
	const struct fabric *fabric = run->state;

	return fabric->software ? 0 : htobe32(flow_plan_label(run->ports.seed, flow));
}

static int set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value));
}

static int imitate_header(const struct run *run, unsigned int flow, int fd)
{
	const struct fabric *fabric = run->state;
	int class = (int)run->settings.dscp << 2;
	struct in6_flowlabel_req lease = { .flr_dst = fabric->far.v6.sin6_addr,
					   .flr_label = label_on_wire(run, flow),
					   .flr_action = IPV6_FL_A_GET,
					   .flr_share = IPV6_FL_S_ANY,
					   .flr_flags = IPV6_FL_F_CREATE };

	if (fabric->far.any.sa_family == AF_INET)
		return set_option(fd, SOL_IP, IP_TOS, class);
	if (set_option(fd, SOL_IPV6, IPV6_TCLASS, class) < 0 ||
	    set_option(fd, SOL_IPV6, IPV6_AUTOFLOWLABEL, 0) < 0 ||
	    set_option(fd, SOL_IPV6, IPV6_FLOWINFO_SEND, 1) < 0)
		return -1;
	return lease.flr_label ? setsockopt(fd, SOL_IPV6, IPV6_FLOWLABEL_MGR, &lease, sizeof(lease))
			       : 0;
}

static int open_socket(const struct run *run, unsigned int flow)
{
	const struct fabric *fabric = run->state;
	union address near = fabric->site.address;
	struct epoll_event errors = { .data.u32 = flow };
	auto_close int fd =
		socket(near.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	address_set_port(&near, flow_plan_port(flow_plan_label(run->ports.seed, flow)));
	if (fd < 0 || trace_socket_listen(fd, near.any.sa_family) < 0 ||
	    imitate_header(run, flow, fd) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, fabric->site.device,
		       sizeof(fabric->site.device)) < 0 ||
	    bind(fd, &near.any, address_length(&near)) < 0 ||
	    epoll_ctl(fabric->routes->epoll, EPOLL_CTL_ADD, fd, &errors) < 0)
		return -1;
	return fd_take(&fd);
}

/* Where the flow's port is taken nothing is sent, since another port would take another route. */
static void send_to(const struct run *run, struct trace_probe probe, uint16_t port)
{
	const struct fabric *fabric = run->state;
	struct route *route = &fabric->routes->flow[probe.flow];
	union address far = fabric->far;

	if (route->fd < 0)
		route->fd = open_socket(run, probe.flow);
	route->used = clock_now();
	address_set_port(&far, port);
	if (far.any.sa_family == AF_INET6)
		far.v6.sin6_flowinfo = label_on_wire(run, probe.flow);
	if (route->fd >= 0)
		trace_socket_send(route->fd, far.any.sa_family, &far,
				  header_tag(run->token, probe.flow), probe);
}

/* A scout goes its own way. That the flow gets as far is shown by its last switch, or by itself. */
static void note_arrival(const struct run *run, struct trace_probe probe)
{
	const struct fabric *fabric = run->state;

	if (fabric->routes->flow[probe.flow].heard + 1 == probe.ttl ||
	    !counter_get(&run->board->flow[probe.flow].broken))
		run_hear(run, &(struct trace_answer){ probe, ANSWER_ARRIVED, fabric->far });
}

static void send_probe(const struct run *run, struct trace_probe probe)
{
	struct routes *routes = ((const struct fabric *)run->state)->routes;
	enum reach_step step = reach_step(&routes->reach, probe.ttl, clock_now());

	routes->flow[probe.flow].latest = probe;
	if (probe.ttl == 1)
		routes->flow[probe.flow].heard = 0;
	if (step == REACH_ARRIVED)
		note_arrival(run, probe);
	else
		send_to(run, probe, step == REACH_PROBE ? ROCE_PORT : SCOUT_PORT);
}

static void take_answer(const struct run *run, const struct trace_answer *answer, uint16_t port)
{
	struct routes *routes = ((const struct fabric *)run->state)->routes;
	struct route *route = &routes->flow[answer->probe.flow];
	struct trace_probe probe = answer->probe.ttl ? answer->probe : route->latest;

	if (port == ROCE_PORT) {
		if (answer->kind == ANSWER_EXPIRED && probe.serial == route->latest.serial)
			route->heard = MAX(route->heard, probe.ttl);
		run_hear(run, answer);
	} else if (answer->kind == ANSWER_EXPIRED) {
		reach_expired(&routes->reach, probe.ttl);
		send_to(run, probe, ROCE_PORT);
	} else if (answer->kind == ANSWER_ARRIVED) {
		reach_arrived(&routes->reach, probe.ttl);
		note_arrival(run, probe);
	}
}

static void read_error(const struct run *run, unsigned int flow)
{
	const struct fabric *fabric = run->state;
	int fd = fabric->routes->flow[flow].fd, code;
	alignas(struct cmsghdr) char control[256];
	struct trace_payload quote = { 0 }; /* which a switch may leave out */
	struct trace_answer answer = { 0 };
	union address target = { 0 };
	struct iovec piece = { &quote, sizeof(quote) };
	struct msghdr entry = { &target, sizeof(target), &piece, 1, control, sizeof(control), 0 };
	ssize_t length = recvmsg(fd, &entry, MSG_ERRQUEUE);

	/* An error for which the queue had no room would keep the socket ready. */
	if (length < 0)
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){ sizeof(code) });
	if (length < 0 || !trace_socket_answer(&entry, &fabric->far, &answer))
		return;
	answer.probe = quote.probe;
	answer.probe.flow = (uint16_t)flow;
	take_answer(run, &answer, address_port(&target));
}

static void collect_answers(const struct run *run)
{
	const struct fabric *fabric = run->state;
	struct epoll_event ready[MAX_ECHOES];
	int count = epoll_wait(fabric->routes->epoll, ready, ARRAY_SIZE(ready), 0);

	for (int i = 0; i < count; i++)
		read_error(run, ready[i].data.u32);
}

const struct trace_ops rdma_trace_ops = { send_probe, collect_answers };
