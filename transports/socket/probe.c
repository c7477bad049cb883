#include "transports/socket/probe.h"

#include <netinet/udp.h>

#include "common/clock.h"
#include "transports/socket/route.h"

#define LARGEST_PACKET 65535
#define SMALL_PROBES 3
#define SMALL_PROBE_PATIENCE (70 * MILLISECOND) /* for each */

static uint64_t probe_tag(const struct run *run, unsigned int flow)
{
	return header_tag(run->token, flow) | TAG_ECHO;
}

static bool is_probe(const struct run *run, const void *data, ssize_t length)
{
	return length >= (ssize_t)HEADER_SIZE && header_read(data).tag == probe_tag(run, 0) &&
	       header_read(data).sequence == SEQUENCE_PROBE;
}

/* Those of IP and UDP. */
static unsigned int headers_of(const struct sockets *sockets)
{
	return sockets->site.address.any.sa_family == AF_INET ? 20 + 8 : 40 + 8;
}

/* With @on, datagrams are never fragmented, and go whatever the kernel believes of the path's MTU.
 */
static int set_probing(const struct sockets *sockets, int fd, bool on, int otherwise)
{
	if (sockets->far.any.sa_family == AF_INET)
		return socket_set(fd, SOL_IP, IP_MTU_DISCOVER, on ? IP_PMTUDISC_PROBE : otherwise);
	if (socket_set(fd, SOL_IPV6, IPV6_MTU_DISCOVER, on ? IPV6_PMTUDISC_PROBE : otherwise) < 0)
		return -1;
	return socket_set(fd, SOL_IPV6, IPV6_DONTFRAG, on);
}

/*
 * Its body does not compress, or a tunnel that compresses would let it through. An ICMP error about
 * an earlier datagram fails one call.
 */
static void send_datagram(const struct run *run, int fd, unsigned int flow, size_t length)
{
	auto_free char *probe = must_reserve(length, 1);

	message_fill(probe, length, run->token);
	header_write(probe, probe_tag(run, flow), SEQUENCE_PROBE);
	if (send(fd, probe, length, 0) < 0)
		send(fd, probe, length, 0);
}

static unsigned int largest_packet(const struct sockets *sockets)
{
	unsigned int mtu = route_mtu(&sockets->site.address, &sockets->far);

	return MIN(mtu, LARGEST_PACKET);
}

/* On a flow's own socket. */

static int option_of(int fd, int level, int option)
{
	int value = 0;

	getsockopt(fd, level, option, &value, &(socklen_t){ sizeof(value) });
	return value;
}

/* No message may leave while the socket has a probe's options, so the flow's own thread does this.
 */
static void send_on_flow(const struct run *run, unsigned int flow, size_t length)
{
	const struct sockets *sockets = run->state;
	int fd = sockets->flow[flow], segment = option_of(fd, SOL_UDP, UDP_SEGMENT);
	int discovery = sockets->far.any.sa_family == AF_INET
				? option_of(fd, SOL_IP, IP_MTU_DISCOVER)
				: option_of(fd, SOL_IPV6, IPV6_MTU_DISCOVER);

	socket_set(fd, SOL_UDP, UDP_SEGMENT, 0);
	if (!set_probing(sockets, fd, true, discovery))
		send_datagram(run, fd, flow, length);
	set_probing(sockets, fd, false, discovery);
	socket_set(fd, SOL_UDP, UDP_SEGMENT, segment);
}

static struct flow_probes *probes_of(const struct run *run)
{
	return &((struct sockets *)run->state)->flow_probes;
}

void probes_attend(const struct lane *lane)
{
	uint64_t *slot = &probes_of(lane->run)->wanted, wanted = counter_get(slot);

	if (wanted && share_turn(lane->flows, wanted % MAX_FLOWS) < lane->flows.count &&
	    __atomic_compare_exchange_n(slot, &wanted, 0, false, __ATOMIC_RELAXED,
					__ATOMIC_RELAXED))
		send_on_flow(lane->run, wanted % MAX_FLOWS, wanted / MAX_FLOWS);
}

void probes_heard(const struct run *run, unsigned int flow, uint64_t length)
{
	struct flow_probes *probes = probes_of(run);
	uint64_t number = counter_get(&probes->answered);

	if (flow != counter_get(&probes->flow) || length > LARGEST_PACKET)
		return;
	counter_set(&probes->length[number % ARRAY_SIZE(probes->length)], length);
	__atomic_fetch_add(&probes->answered, 1, __ATOMIC_RELEASE);
}

static unsigned int flow_probe_mtu(const struct run *run)
{
	return probes_of(run)->measured ? largest_packet(run->state) : 0;
}

static void flow_probe_send(const struct run *run, unsigned int flow, unsigned int size)
{
	counter_set(&probes_of(run)->flow, flow);
	counter_set(&probes_of(run)->wanted, (size - headers_of(run->state)) * MAX_FLOWS + flow);
	run_call(run, flow);
}

static unsigned int flow_probe_collect(const struct run *run)
{
	struct flow_probes *probes = probes_of(run);
	uint64_t answered = __atomic_load_n(&probes->answered, __ATOMIC_ACQUIRE);
	const size_t kept = ARRAY_SIZE(probes->length);

	if (probes->taken == answered)
		return 0;
	probes->taken = MAX(probes->taken, answered - MIN(answered, kept));
	return (unsigned int)counter_get(&probes->length[probes->taken++ % kept]) +
	       headers_of(run->state);
}

bool probes_return(const struct run *run)
{
	uint64_t *answered = &probes_of(run)->answered, before = counter_get(answered);
	struct pollfd control;

	for (int i = 0; i < SMALL_PROBES && counter_get(answered) == before; i++) {
		flow_probe_send(run, 0, HEADER_SIZE + headers_of(run->state));
		run_wait(&control, 0, clock_now() + SMALL_PROBE_PATIENCE);
	}
	return counter_get(answered) != before;
}

const struct probe_ops flow_probe_ops = {
	.on_flows = true,
	.mtu = flow_probe_mtu,
	.send = flow_probe_send,
	.collect = flow_probe_collect,
};

/* On a socket of their own. It serves the whole run, so that they all take one route. */

void probes_connect(const struct run *run, uint16_t port)
{
	struct sockets *sockets = run->state;
	union address far = sockets->far;
	struct error ignored;
	auto_close int fd = -1;

	if (!port)
		return;
	address_set_port(&far, port);
	fd = sockets_dial_datagrams(run, &far, 0, &(uint16_t){ 0 }, &ignored);
	if (fd >= 0 && !set_probing(sockets, fd, true, 0))
		sockets->probes = fd_take(&fd);
}

static unsigned int probe_mtu(const struct run *run)
{
	const struct sockets *sockets = run->state;

	return sockets->probes < 0 ? 0 : largest_packet(sockets);
}

static void probe_send(const struct run *run, unsigned int flow, unsigned int size)
{
	const struct sockets *sockets = run->state;

	send_datagram(run, sockets->probes, 0, size - headers_of(sockets));
}

/* This also takes away the error that an ICMP message has left, which would fail the next send. */
static unsigned int probe_collect(const struct run *run)
{
	const struct sockets *sockets = run->state;

	for (int i = 0; i < MAX_ECHOES && sockets->probes >= 0; i++) {
		struct long_echo echo;
		ssize_t length = recv(sockets->probes, &echo, sizeof(echo), MSG_TRUNC);

		if (length < 0 && errno == EAGAIN)
			break;
		if (length == sizeof(echo) && is_probe(run, &echo, length) &&
		    long_echo_read(&echo).bytes <= LARGEST_PACKET)
			return (unsigned int)long_echo_read(&echo).bytes + headers_of(sockets);
	}
	return 0;
}

uint16_t probes_listen(struct run *run)
{
	struct sockets *sockets = run->state;
	struct error ignored;
	auto_close int fd = sockets_create(run, SOCK_DGRAM, &ignored);
	uint16_t port = 0;

	if (fd < 0 || sockets_bind_flow(run, fd, 0, &port, &ignored) < 0)
		return 0;
	sockets->probes = fd_take(&fd);
	run->probes = (struct pollfd){ .fd = sockets->probes, .events = POLLIN };
	return port;
}

static void probe_answer(const struct run *run)
{
	union address source;
	socklen_t source_length = sizeof(source);
	struct header header;
	ssize_t length = recvfrom(run->probes.fd, &header, sizeof(header), MSG_TRUNC, &source.any,
				  &source_length);
	struct long_echo echo;

	if (!is_probe(run, &header, length))
		return;
	echo = long_echo_make(header_read(&header), 0, (uint64_t)length);
	sendto(run->probes.fd, &echo, sizeof(echo), 0, &source.any, source_length);
}

const struct probe_ops socket_probe_ops = {
	.mtu = probe_mtu,
	.send = probe_send,
	.collect = probe_collect,
	.answer = probe_answer,
};
