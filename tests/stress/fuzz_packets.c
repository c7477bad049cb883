/*
 * The real ends, on real sockets. For a receiver, the first byte of the input gives the size of a
 * message, and the second how the rest is cut into pieces.
 */
#include <err.h>
#include <fcntl.h>
#include <netinet/udp.h>
#include <unistd.h>

#include "common/clock.h"
#include "tests/stress/fuzz.h"
#include "transports/socket/sockets.h"

#define MOST_BYTES 4096

static struct tally receive_all(const struct burst_ops *ops, int fd, size_t size,
				unsigned int batch, bool long_echoes)
{
	struct sockets sockets = { .flow = &fd, .poller = { -1 } };
	struct run run = { .ops = ops,
			   .settings = { .size = size, .verify = true, .copy = true },
			   .batch = batch,
			   .long_echoes = long_echoes,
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
	tally = receive_all(&udp_ops, to, size, 2, bytes[0] & 0x80);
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
	tally = receive_all(&tcp_ops, ends[1], size, 1 + bytes[1] % 8, bytes[1] & 0x80);
	assert(tally.count[COUNT_BYTES] == length && tally.count[COUNT_MESSAGES] == length / size);
	close(ends[0]);
	close(ends[1]);
}

static void open_stream_pair(int *from, int *to)
{
	const struct linger reset = { .l_onoff = 1 };
	union address address = { .v4 = { AF_INET, 0, { htobe32(INADDR_LOOPBACK) } } };
	socklen_t length = sizeof(address.v4);
	auto_close int listener = socket(AF_INET, SOCK_STREAM, 0);

	*from = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, &address.any, length) < 0 || listen(listener, 1) < 0 ||
	    getsockname(listener, &address.any, &length) < 0 ||
	    connect(*from, &address.any, length) < 0 || (*to = accept(listener, NULL, NULL)) < 0 ||
	    fcntl(*from, F_SETFL, O_NONBLOCK) < 0 ||
	    setsockopt(*to, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset)) < 0)
		err(2, "cannot make a pair of sockets");
}

static void check_echoes(struct lane *lane, uint64_t asked)
{
	struct message_id echoes[MAX_ECHOES];
	struct error error;
	int count = lane->run->ops->collect_echoes(lane, echoes, &error);

	for (int i = 0; i < count; i++) {
		struct round_trip trip = { .total = clock_now() - asked };

		lane->run->ops->split_round_trip(lane, echoes[i], &trip);
		assert(trip.queued <= trip.network && trip.network <= trip.total &&
		       trip.far <= trip.total - trip.network);
	}
}

/* The real sender asks for one echo. Whatever comes back, the parts fit into the whole. */
void fuzz_echoes(struct text *input)
{
	const uint8_t *bytes = (uint8_t *)input->data;
	struct sockets sockets = { .flow = &(int){ -1 }, .poller = { -1 } };
	struct run run = { .ops = bytes[0] & 1 ? &tcp_ops : &udp_ops,
			   .role = ROLE_TX,
			   .settings = { .size = 64, .rate = 1, .copy = true },
			   .long_echoes = true,
			   .state = &sockets };
	struct tally tally = { 0 };
	struct lane lane = { .run = &run,
			     .tag = FUZZ_TOKEN,
			     .flows = share_of(0, 1, 1),
			     .largest_burst = 64,
			     .tally = &tally };
	uint64_t asked = clock_now();
	auto_close int near = -1, far = -1;
	union address sender;
	socklen_t length = sizeof(sender);
	struct error error;

	if (input->length < 3)
		return;
	(run.ops == &tcp_ops ? open_stream_pair : open_datagram_pair)(&near, &far);
	sockets.flow[0] = near;
	if (getsockname(near, &sender.any, &length) < 0 || run.ops->prepare(&lane, &error) < 0 ||
	    run.ops->send(&lane, &(struct burst){ .echo = true, .bytes = 64 }, &error) <= 0)
		errx(2, "cannot send");
	for (size_t at = 2, piece = 1 + bytes[1]; at < MIN(input->length, MOST_BYTES);
	     at += piece) {
		sendto(far, bytes + at, MIN(piece, input->length - at), 0, &sender.any, length);
		check_echoes(&lane, asked);
	}
	pool_free(&lane.pool);
	free(lane.state);
}
