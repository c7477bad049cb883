/*
 * The real receiver, on a real socket. The first byte of the input gives the size of a message, and
 * the second how the rest is cut into pieces.
 */
#include <err.h>
#include <netinet/udp.h>
#include <unistd.h>

#include "tests/stress/fuzz.h"
#include "transports/socket/sockets.h"

#define MOST_BYTES 4096

static struct tally receive_all(const struct burst_ops *ops, int fd, size_t size,
				unsigned int batch)
{
	struct sockets sockets = { .stream = { fd } };
	struct run run = { .ops = ops,
			   .settings = { .size = size, .verify = true, .copy = true },
			   .batch = batch,
			   .state = &sockets };

	return fuzz_receive(run, share_of(0, 1, 1));
}

static void open_datagram_pair(int *from, int *to)
{
	union address address = { .v4 = { AF_INET, 0, { htobe32(INADDR_LOOPBACK) } } };
	socklen_t length = sizeof(address.v4);

	*from = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	*to = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	if (bind(*to, &address.any, length) < 0 || getsockname(*to, &address.any, &length) < 0 ||
	    connect(*from, &address.any, length) < 0 || socket_set(*to, SOL_UDP, UDP_GRO, 1) < 0)
		err(2, "cannot make a pair of sockets");
}

/* Whatever arrives is counted once: as a message, a duplicate or a stray. Only a probe is not. */
void fuzz_udp(struct text *input)
{
	const uint8_t *bytes = (uint8_t *)input->data;
	auto_close int from = -1, to = -1;
	size_t size, segment, length, datagrams = 0, probes = 0;
	struct tally tally;

	if (input->length < 3)
		return;
	size = HEADER_SIZE + bytes[0] % 32;
	segment = HEADER_SIZE - 1 + bytes[1] % 34;
	length = MIN(input->length - 2, 64 * segment);
	for (size_t at = 0; at < length; at += segment, datagrams++)
		probes += MIN(segment, length - at) >= HEADER_SIZE &&
			  (header_read(bytes + 2 + at).tag & ~TAG_ECHO) == FUZZ_TOKEN &&
			  header_read(bytes + 2 + at).sequence == SEQUENCE_PROBE;
	open_datagram_pair(&from, &to);
	socket_set(from, SOL_UDP, UDP_SEGMENT, (int)segment);
	if (send(from, bytes + 2, length, 0) < 0)
		err(2, "cannot send");
	poll(&(struct pollfd){ .fd = to, .events = POLLIN }, 1, -1);
	tally = receive_all(&udp_ops, to, size, 2);
	assert(tally.count[COUNT_BYTES] == tally.count[COUNT_MESSAGES] * size);
	assert(tally.count[COUNT_MESSAGES] + tally.count[COUNT_DUPLICATE] +
		       tally.count[COUNT_STRAY] + probes ==
	       datagrams);
}

void fuzz_tcp(struct text *input)
{
	const uint8_t *bytes = (uint8_t *)input->data;
	size_t size, length;
	struct tally tally;
	int ends[2];

	if (input->length < 3)
		return;
	size = HEADER_SIZE + bytes[0];
	length = MIN(input->length - 2, MOST_BYTES);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) < 0 ||
	    send(ends[0], bytes + 2, length, 0) < 0)
		err(2, "cannot send");
	tally = receive_all(&tcp_ops, ends[1], size, 1 + bytes[1] % 8);
	assert(tally.count[COUNT_BYTES] == length && tally.count[COUNT_MESSAGES] == length / size);
	close(ends[0]);
	close(ends[1]);
}
