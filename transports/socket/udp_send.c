/* Sending UDP: several datagrams a call, each of which the kernel or the NIC cuts into messages. */
#include <netinet/udp.h>

#include "common/clock.h"
#include "transports/socket/stamping.h"
#include "transports/socket/udp.h"

struct datagram_sender {
	int fd;
	size_t size;
	unsigned int segments;
	char *frames;
	struct stamping stamping;
	struct iovec *pieces;
	struct mmsghdr datagrams[];
};

static void set_segments(struct datagram_sender *udp, unsigned int segments)
{
	bool taken = !socket_set(udp->fd, SOL_UDP, UDP_SEGMENT, segments > 1 ? (int)udp->size : 0);

	udp->segments = taken ? segments : 1;
}

int udp_prepare_sender(struct lane *lane, struct error *error)
{
	size_t size = lane->run->settings.size, most = lane->largest_burst / size;
	struct datagram_sender *udp = lane->state = must_calloc(
		1, sizeof(*udp) + most * (sizeof(struct mmsghdr) + sizeof(struct iovec)));

	udp->fd = lane_socket(lane);
	udp->size = size;
	udp->pieces = (struct iovec *)&udp->datagrams[most];
	for (size_t i = 0; i < most; i++)
		udp->datagrams[i].msg_hdr =
			(struct msghdr){ .msg_iov = &udp->pieces[i], .msg_iovlen = 1 };
	set_segments(udp, MIN(udp_segments(size), most));
	stamping_start(&udp->stamping, lane->run, udp->fd);
	udp->frames = frames_create(lane, error);
	return udp->frames ? 0 : -ENOMEM;
}

/* Returns the bytes that went, or -1 with errno. */
static ssize_t send_datagrams(struct datagram_sender *udp, size_t bytes)
{
	size_t step = udp->segments * udp->size;
	unsigned int count = 0;
	int sent;

	if (bytes <= step)
		return send(udp->fd, udp->frames, bytes, 0);
	for (size_t at = 0; at < bytes; at += step)
		udp->pieces[count++] = (struct iovec){ udp->frames + at, MIN(step, bytes - at) };
	sent = sendmmsg(udp->fd, udp->datagrams, count, 0);
	return sent < 0 ? -1 : (ssize_t)MIN((size_t)sent * step, bytes);
}

/* The datagram that asks for an echo goes by itself, and is the only one to be stamped. */
static ssize_t send_request(struct datagram_sender *udp, const struct burst *burst)
{
	struct iovec piece = { udp->frames, MIN(burst->bytes, udp->segments * udp->size) };
	uint64_t since = wall_clock_read(&udp->stamping.clock);
	ssize_t sent = stamping_send(udp->fd, piece);

	if (sent < 0)
		return sent;
	stamping_collect(&udp->stamping, udp->fd);
	departures_asked(&udp->stamping.departures, burst->sequence, since);
	return sent;
}

static ssize_t send_burst(struct datagram_sender *udp, const struct burst *burst)
{
	return burst->echo && udp->stamping.on ? send_request(udp, burst)
					       : send_datagrams(udp, burst->bytes);
}

/* "Too long" stops nothing: we then send without segments, and the kernel fragments. */
static void note_refusal(const struct lane *lane)
{
	struct sockets *sockets = lane->run->state;

	if (errno == EMSGSIZE)
		return;
	counter_set(&sockets->refusal, (uint64_t)errno);
	counter_set(&sockets->refused, clock_now());
}

/* Too many segments, a segment above the MTU, or a device that cannot checksum them. */
static bool segmenting_refused(const struct datagram_sender *udp)
{
	return udp->segments > 1 && (errno == EINVAL || errno == EMSGSIZE || errno == EIO);
}

/* An ICMP error about an earlier datagram fails one later call, which has sent nothing. */
static bool is_old_news(void)
{
	return errno == ECONNREFUSED || errno == EHOSTUNREACH || errno == EACCES ||
	       errno == EMSGSIZE;
}

ssize_t udp_send(struct lane *lane, const struct burst *burst, struct error *error)
{
	struct datagram_sender *udp = lane->state;
	ssize_t sent;

	frames_stamp(udp->frames, lane, burst);
	sent = send_burst(udp, burst);
	if (sent < 0 && is_old_news()) {
		note_refusal(lane);
		sent = send_burst(udp, burst);
	}
	if (sent >= 0)
		return sent;
	if (segmenting_refused(udp)) {
		set_segments(udp, udp->segments > PORTABLE_SEGMENTS ? PORTABLE_SEGMENTS : 1);
		return 0;
	}
	/* What our own firewall drops is as lost as what the far one does. */
	if (errno == EPERM) {
		note_refusal(lane);
		return (ssize_t)MIN(burst->bytes, udp->segments * udp->size);
	}
	if (errno == EAGAIN || errno == ENOBUFS || errno == ECONNREFUSED)
		return 0;
	return error_from_errno(error, "cannot send");
}

/* One at a time, since looking for a second would count toward the round trip of the first. */
int udp_collect_echoes(struct lane *lane, uint64_t sequences[MAX_ECHOES], struct error *error)
{
	struct datagram_sender *udp = lane->state;
	struct long_echo echo;
	struct control control;
	struct iovec room = { &echo, lane->run->long_echoes ? sizeof(echo) : HEADER_SIZE };
	struct msghdr message = control_message(&room, &control);
	ssize_t length = recvmsg(udp->fd, &message, MSG_TRUNC);

	if (length == (ssize_t)room.iov_len && header_read(&echo).tag == (lane->tag | TAG_ECHO)) {
		sequences[0] = header_read(&echo).sequence;
		if (udp->stamping.on)
			stamping_heard(&udp->stamping, &message, &echo);
		return 1;
	}
	if (length >= 0)
		counter_add(&lane->tally->count[COUNT_STRAY], 1);
	else if (errno != EAGAIN)
		note_refusal(lane);
	stamping_collect(&udp->stamping, udp->fd);
	return 0;
}

void udp_split_round_trip(struct lane *lane, uint64_t sequence, struct round_trip *trip)
{
	struct datagram_sender *udp = lane->state;

	stamping_split(&udp->stamping, udp->fd, sequence, trip);
}
