/*
 * TCP's data path. A message's place in the byte stream gives its sequence number, so the receiver
 * looks at one byte of each header, for the echo bit, and with copy = no at none.
 */
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "transports/socket/probe.h"
#include "transports/socket/stamping.h"
#include "transports/socket/tcp_setup.h"

#define LONG_MESSAGE (256 * KIB)

/* So many sends after a request are stamped too, unless its echo is back by then. */
#define STAMPED_AFTER_REQUEST (DEPARTURES / 2)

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
	unsigned int to_stamp; /* sends */
	uint64_t requested;    /* the last message that asked for an echo, plus one */
	uint64_t sound_from;   /* requests before this message have seen a retransmission */
	uint32_t retransmits;

	/* Receiving. */
	size_t read_size;
	uint64_t sequence;
	size_t offset;

	/* Echoes read but not yet whole, or one that was only partly written. */
	char echoes[MAX_ECHOES * HEADER_SIZE];
	size_t echo_size, echo_bytes;
	struct stamping stamping;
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
	tcp->echo_size = run->long_echoes ? sizeof(struct long_echo) : HEADER_SIZE;
	stamping_start(&tcp->stamping, run, tcp->fd);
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

/* While a loss is repaired, what follows it waits at the receiver, but not for the receiver. */
static void note_retransmits(struct tcp_lane *tcp)
{
	uint32_t retransmits = tcp_retransmits(tcp->fd);

	if (retransmits != tcp->retransmits)
		tcp->sound_from = tcp->requested;
	tcp->retransmits = retransmits;
}

/*
 * A send's stamp is that of its last byte, so the header goes by itself. The receiver's is that of
 * the last byte that it reads, so what follows is stamped too. A request that the window holds back
 * has no stamp yet when its send returns, and its round trip is not split.
 */
static ssize_t send_request(struct tcp_lane *tcp, const struct burst *burst)
{
	uint64_t since = wall_clock_read(&tcp->stamping.clock);
	ssize_t sent;

	note_retransmits(tcp);
	sent = stamping_send(tcp->fd, (struct iovec){ tcp->frames, HEADER_SIZE });
	if (sent != HEADER_SIZE)
		return sent;
	stamping_collect(&tcp->stamping, tcp->fd);
	tcp->requested = burst->sequence + 1;
	if (departures_asked(&tcp->stamping.departures, burst->sequence, since))
		tcp->to_stamp = STAMPED_AFTER_REQUEST;
	return sent;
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
	if (tcp->stamping.on && burst->echo && !start && bytes >= HEADER_SIZE)
		return send_request(tcp, burst);
	if (!tcp->to_stamp)
		return send(tcp->fd, tcp->frames + start, bytes, 0);
	tcp->to_stamp--;
	return stamping_send(tcp->fd, (struct iovec){ tcp->frames + start, bytes });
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

/* Only a socket that stamps needs the slower call. */
static ssize_t read_stream(const struct tcp_lane *tcp, struct msghdr *message, int flags)
{
	return tcp->stamping.on ? recvmsg(tcp->fd, message, flags)
				: recv(tcp->fd, message->msg_iov->iov_base,
				       message->msg_iov->iov_len, flags);
}

static int tcp_collect_echoes(struct lane *lane, struct message_id echoes[MAX_ECHOES],
			      struct error *error)
{
	struct tcp_lane *tcp = lane->state;
	struct iovec room = { tcp->echoes + tcp->echo_bytes,
			      sizeof(tcp->echoes) - tcp->echo_bytes };
	struct control control;
	struct msghdr message = control_message(&room, &control);
	ssize_t length = outcome(read_stream(tcp, &message, 0), "receive", error);
	size_t count;

	if (length <= 0) {
		stamping_collect(&tcp->stamping, tcp->fd);
		return (int)length;
	}
	tcp->echo_bytes += (size_t)length;
	count = tcp->echo_bytes / tcp->echo_size;
	for (size_t i = 0; i < count; i++)
		echoes[i] = (struct message_id){
			0, header_read(tcp->echoes + i * tcp->echo_size).sequence
		};
	tcp->echo_bytes %= tcp->echo_size;
	if (tcp->stamping.on && !tcp->echo_bytes && (size_t)length < room.iov_len)
		stamping_heard(&tcp->stamping, &message,
			       tcp->echoes + (count - 1) * tcp->echo_size);
	memmove(tcp->echoes, tcp->echoes + count * tcp->echo_size, tcp->echo_bytes);
	return (int)count;
}

static void tcp_split_round_trip(struct lane *lane, struct message_id echo, struct round_trip *trip)
{
	struct tcp_lane *tcp = lane->state;
	uint64_t sequence = echo.sequence;

	if (!tcp->stamping.on)
		return;
	if (sequence + 1 == tcp->requested)
		tcp->to_stamp = 0;
	note_retransmits(tcp);
	if (sequence >= tcp->sound_from)
		stamping_split(&tcp->stamping, tcp->fd, sequence, trip);
}

/* Returns whether no part of an echo is left to write. */
static bool finish_echo(struct tcp_lane *tcp)
{
	ssize_t written = 0;

	if (tcp->echo_bytes)
		written = send(tcp->fd, tcp->echoes + tcp->echo_size - tcp->echo_bytes,
			       tcp->echo_bytes, 0);
	tcp->echo_bytes -= (size_t)MAX(written, 0);
	return !tcp->echo_bytes;
}

/*
 * The kernel joins segments that wait to be read, and keeps the stamp of the last. So the stamp in
 * @message is known to be that of the span's last byte only if the read has left nothing behind.
 */
static void answer_echoes(const struct lane *lane, struct tcp_lane *tcp, const struct span *span,
			  struct msghdr *message)
{
	bool passed = span->offset > HEADER_ECHO_BYTE;
	bool stamped = tcp->stamping.on && span->bytes < tcp->read_size;
	size_t at = (passed ? tcp->size : 0) + HEADER_ECHO_BYTE - span->offset;
	struct header header = { lane->tag | TAG_ECHO, span->sequence + passed };

	for (; at < span->bytes; at += tcp->size, header.sequence++) {
		size_t end = at + HEADER_SIZE - HEADER_ECHO_BYTE;
		struct long_echo echo;

		if (!(span->data[at] & 0x80) || !finish_echo(tcp))
			continue;
		echo = stamped && end <= span->bytes
			       ? stamping_answer(&tcp->stamping, message, header, span->bytes - end)
			       : long_echo_make(header, 0, 0);
		memcpy(tcp->echoes, &echo, tcp->echo_size);
		tcp->echo_bytes = tcp->echo_size;
		finish_echo(tcp);
	}
}

static ssize_t tcp_receive(struct lane *lane, struct delivery *delivery, struct error *error)
{
	struct tcp_lane *tcp = lane->state;
	struct span *span = &delivery->span[0];
	struct buffer *buffer;
	struct iovec room;
	struct control control;
	struct msghdr message = control_message(&room, &control);
	ssize_t length;

	if (is_still_stuck(tcp, POLLIN))
		return 0;
	buffer = pool_take(&lane->pool);
	lane->starved = !buffer;
	if (!buffer)
		return 0;
	room = (struct iovec){ buffer->data, tcp->read_size };
	length = outcome(read_stream(tcp, &message, tcp->copy ? 0 : MSG_TRUNC), "receive", error);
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
		answer_echoes(lane, tcp, span, &message);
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
	.probe = &socket_probe_ops,
	.prepare = tcp_prepare,
	.send = tcp_send,
	.collect_echoes = tcp_collect_echoes,
	.split_round_trip = tcp_split_round_trip,
	.receive = tcp_receive,
	.release = sockets_release,
	.descriptor = sockets_descriptor,
};
