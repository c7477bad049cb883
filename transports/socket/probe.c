#include "transports/socket/probe.h"

#include "common/clock.h"
#include "transports/socket/route.h"

#define LARGEST_PACKET 65535
#define SMALL_PROBES 3
#define SMALL_PROBE_PATIENCE (200 * MILLISECOND)

static uint64_t probe_tag(const struct run *run)
{
	return header_tag(run->token, 0) | TAG_ECHO;
}

static bool is_probe(const struct run *run, const void *data, ssize_t length)
{
	return length >= (ssize_t)HEADER_SIZE && header_read(data).tag == probe_tag(run) &&
	       header_read(data).sequence == SEQUENCE_PROBE;
}

/* Those of IP and UDP. */
static unsigned int headers_of(const struct sockets *sockets)
{
	return sockets->site.address.any.sa_family == AF_INET ? 20 + 8 : 40 + 8;
}

/* Never fragmented, and sent whatever the kernel believes of the path's MTU. */
static int dial(const struct run *run, uint16_t port)
{
	const struct sockets *sockets = run->state;
	union address far = sockets->far;
	struct error ignored;
	auto_close int fd = -1;

	address_set_port(&far, port);
	fd = sockets_dial_datagrams(run, &far, settings_flows(&run->settings), &(uint16_t){ 0 },
				    &ignored);
	if (fd < 0)
		return -1;
	if (far.any.sa_family == AF_INET
		    ? socket_set(fd, SOL_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE)
		    : socket_set(fd, SOL_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_PROBE) ||
			      socket_set(fd, SOL_IPV6, IPV6_DONTFRAG, 1))
		return -1;
	return fd_take(&fd);
}

/* Its body does not compress, or a tunnel that compresses would let it through. */
static void send_datagram(const struct run *run, int fd, size_t length)
{
	auto_free char *probe = must_calloc(1, length);

	message_fill(probe, length, run->token);
	header_write(probe, probe_tag(run), SEQUENCE_PROBE);
	send(fd, probe, length, 0);
}

bool probes_return(const struct run *run)
{
	const struct sockets *sockets = run->state;
	auto_close int fd = dial(run, address_port(&sockets->far));
	struct pollfd fds[2] = { { .fd = fd, .events = POLLIN } };
	struct header echo;

	for (int i = 0; i < SMALL_PROBES && fd >= 0; i++)
		send_datagram(run, fd, HEADER_SIZE);
	return fd >= 0 && !run_wait(fds, 1, clock_now() + SMALL_PROBE_PATIENCE) &&
	       is_probe(run, &echo, recv(fd, &echo, sizeof(echo), 0));
}

/* One socket serves the whole run, so that all its probes take one route. */
void probes_connect(const struct run *run, uint16_t port)
{
	struct sockets *sockets = run->state;

	if (port)
		sockets->probes = dial(run, port);
}

static unsigned int probe_mtu(const struct run *run)
{
	const struct sockets *sockets = run->state;
	unsigned int mtu =
		sockets->probes < 0 ? 0 : route_mtu(&sockets->site.address, &sockets->far);

	return MIN(mtu, LARGEST_PACKET);
}

static void probe_send(const struct run *run, unsigned int size)
{
	const struct sockets *sockets = run->state;

	send_datagram(run, sockets->probes, size - headers_of(sockets));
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

	if (fd < 0 || sockets_bind(run, fd, &port, &ignored) < 0)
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
