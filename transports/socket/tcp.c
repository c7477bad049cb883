/*
 * TCP's data path. A message's place in the byte stream gives its sequence number, so the receiver
 * looks at one byte of each header, for the echo bit, and with copy = no at none.
 */
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "transports/socket/tcp_setup.h"

#define LONG_MESSAGE (256 * KIB)

struct tcp_lane {
	int fd;
	size_t size;
	bool copy;
	bool polls_first;
	bool stuck; /* the last call filled the socket, or found it empty */

	/* Sending. */
	char *frames;
	const int *pipe;
	size_t piped;

	/* Receiving. */
	size_t read_size;
	uint64_t sequence;
	size_t offset;

	/* Echoes read but not yet whole, or one that was only partly written. */
	char echoes[MAX_ECHOES * HEADER_SIZE];
	size_t echo_bytes;
};

static int prepare_sender(struct lane *lane, struct tcp_lane *tcp, struct error *error)
{
	int *ends = ((struct sockets *)lane->run->state)->pipe[lane->index];

	tcp->frames = frames_create(lane, error);
	if (!tcp->frames)
		return -ENOMEM;
	if (tcp->copy)
		return 0;
	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return error_from_errno(error, "cannot create a pipe");
	/* If this is refused, the pipe takes more calls to fill, no more. */
	fcntl(ends[1], F_SETPIPE_SZ, (int)BODY_PERIOD);
	tcp->pipe = ends;
	return 0;
}

static int tcp_prepare(struct lane *lane, struct error *error)
{
	const struct run *run = lane->run;
	struct tcp_lane *tcp = lane->state = must_calloc(1, sizeof(*tcp));

	tcp->fd = lane_socket(lane);
	tcp->size = run->settings.size;
	tcp->copy = run->settings.copy;
	tcp->polls_first = run->settings.rate == RATE_MAX && tcp->copy && tcp->size >= LONG_MESSAGE;
	if (run->role == ROLE_TX)
		return prepare_sender(lane, tcp, error);
	tcp->read_size = run->batch * message_footprint(tcp->size);
	return lane_make_pool(lane, 1, tcp->read_size, error);
}

static ssize_t outcome(ssize_t moved, const char *verb, struct error *error)
{
	if (moved > 0)
		return moved;
	if (!moved)
		return error_set(error, EPIPE, "the other end closed the connection");
	return errno == EAGAIN ? 0 : error_from_errno(error, "cannot %s", verb);
}

/*
 * A send or recv in vain still takes the socket's lock from the traffic, and poll() does not. That
 * gains a tenth when long messages are copied at full rate, and is a needless call otherwise.
 */
static bool is_still_stuck(const struct tcp_lane *tcp, short awaited)
{
	return tcp->polls_first && tcp->stuck &&
	       !poll(&(struct pollfd){ tcp->fd, awaited, 0 }, 1, 0);
}

/* The pipe holds references to the frames' pages. Their order is of no account: nobody looks. */
static ssize_t send_by_reference(struct lane *lane, struct tcp_lane *tcp, size_t bytes)
{
	unsigned int more = lane->run->settings.rate == RATE_MAX ? SPLICE_F_MORE : 0;
	ssize_t moved;

	if (!tcp->piped) {
		struct iovec pages = { tcp->frames, MIN(lane->largest_burst, BODY_PERIOD) };

		moved = vmsplice(tcp->pipe[1], &pages, 1, SPLICE_F_NONBLOCK);
		if (moved < 0)
			return moved;
		tcp->piped = (size_t)moved;
	}
	moved = splice(tcp->pipe[0], NULL, tcp->fd, NULL, MIN(bytes, tcp->piped),
		       SPLICE_F_NONBLOCK | more);
	tcp->piped -= (size_t)MAX(moved, 0);
	return moved;
}

static ssize_t send_by_copy(struct lane *lane, struct tcp_lane *tcp, const struct burst *burst)
{
	size_t start = burst->offset, bytes = burst->bytes;

	frames_stamp(tcp->frames, lane, burst);
	if (tcp->size > message_footprint(tcp->size)) {
		if (start >= HEADER_SIZE)
			start = HEADER_SIZE + (start - HEADER_SIZE) % BODY_PERIOD;
		bytes = MIN(bytes, HEADER_SIZE + BODY_PERIOD - start);
	}
	return send(tcp->fd, tcp->frames + start, bytes, 0);
}

static ssize_t tcp_send(struct lane *lane, const struct burst *burst, struct error *error)
{
	struct tcp_lane *tcp = lane->state;
	ssize_t sent;

	if (is_still_stuck(tcp, POLLOUT))
		return 0;
	sent = tcp->copy ? send_by_copy(lane, tcp, burst)
			 : send_by_reference(lane, tcp, burst->bytes);
	tcp->stuck = sent < (ssize_t)MIN(burst->bytes, BODY_PERIOD);
	return outcome(sent, "send", error);
}

static int tcp_collect_echoes(struct lane *lane, uint64_t sequences[MAX_ECHOES],
			      struct error *error)
{
	struct tcp_lane *tcp = lane->state;
	ssize_t length = outcome(recv(tcp->fd, tcp->echoes + tcp->echo_bytes,
				      sizeof(tcp->echoes) - tcp->echo_bytes, 0),
				 "receive", error);
	size_t count;

	if (length <= 0)
		return (int)length;
	tcp->echo_bytes += (size_t)length;
	count = tcp->echo_bytes / HEADER_SIZE;
	for (size_t i = 0; i < count; i++)
		sequences[i] = header_read(tcp->echoes + i * HEADER_SIZE).sequence;
	tcp->echo_bytes %= HEADER_SIZE;
	memmove(tcp->echoes, tcp->echoes + count * HEADER_SIZE, tcp->echo_bytes);
	return (int)count;
}

/* Returns whether no part of an echo is left to write. */
static bool finish_echo(struct tcp_lane *tcp)
{
	ssize_t written = 0;

	if (tcp->echo_bytes)
		written = send(tcp->fd, tcp->echoes + HEADER_SIZE - tcp->echo_bytes,
			       tcp->echo_bytes, 0);
	tcp->echo_bytes -= (size_t)MAX(written, 0);
	return !tcp->echo_bytes;
}

static void answer_echoes(const struct lane *lane, struct tcp_lane *tcp, const struct span *span)
{
	bool passed = span->offset > HEADER_ECHO_BYTE;
	size_t at = (passed ? tcp->size : 0) + HEADER_ECHO_BYTE - span->offset;
	uint64_t sequence = span->sequence + passed;

	for (; at < span->bytes; at += tcp->size, sequence++) {
		if (!(span->data[at] & 0x80) || !finish_echo(tcp))
			continue;
		header_write(tcp->echoes, lane->tag | TAG_ECHO, sequence);
		tcp->echo_bytes = HEADER_SIZE;
		finish_echo(tcp);
	}
}

static ssize_t tcp_receive(struct lane *lane, struct delivery *delivery, struct error *error)
{
	struct tcp_lane *tcp = lane->state;
	struct span *span = &delivery->span[0];
	struct buffer *buffer;
	ssize_t length;

	if (is_still_stuck(tcp, POLLIN))
		return 0;
	buffer = pool_take(&lane->pool);
	lane->starved = !buffer;
	if (!buffer)
		return 0;
	length = outcome(recv(tcp->fd, buffer->data, tcp->read_size, tcp->copy ? 0 : MSG_TRUNC),
			 "receive", error);
	tcp->stuck = !length;
	if (length <= 0) {
		pool_release(&lane->pool, buffer);
		return length;
	}
	*span = (struct span){
		.sequence = tcp->sequence,
		.offset = tcp->offset,
		.bytes = (size_t)length,
		.messages = (tcp->offset + (size_t)length) / tcp->size,
		.data = tcp->copy ? buffer->data : NULL,
		.buffer = buffer,
	};
	delivery->count = 1;
	tcp->sequence += span->messages;
	tcp->offset += span->bytes - span->messages * tcp->size;
	if (span->data)
		answer_echoes(lane, tcp, span);
	return length;
}

const struct burst_ops tcp_ops = {
	.locate = sockets_locate,
	.open = tcp_open,
	.connect = tcp_connect,
	.diagnose = tcp_diagnose,
	.close = sockets_close,
	.inspect = tcp_inspect,
	.flush = tcp_flush,
	.prepare = tcp_prepare,
	.send = tcp_send,
	.collect_echoes = tcp_collect_echoes,
	.receive = tcp_receive,
	.release = sockets_release,
	.descriptor = sockets_descriptor,
};
