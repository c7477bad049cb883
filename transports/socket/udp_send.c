/* Sending UDP: several datagrams a call, each of which the kernel or the NIC cuts into messages. */
#include <netinet/udp.h>

#include "common/clock.h"
#include "transports/socket/udp.h"

struct datagram_sender {
	int fd;
	size_t size;
	unsigned int segments;
	char *frames;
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
	sent = send_datagrams(udp, burst->bytes);
	if (sent < 0 && is_old_news()) {
		note_refusal(lane);
		sent = send_datagrams(udp, burst->bytes);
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
	const struct datagram_sender *udp = lane->state;
	char echo[HEADER_SIZE];
	ssize_t length = recv(udp->fd, echo, sizeof(echo), MSG_TRUNC);

	if (length == sizeof(echo) && header_read(echo).tag == (lane->tag | TAG_ECHO)) {
		sequences[0] = header_read(echo).sequence;
		return 1;
	}
	if (length >= 0)
		counter_add(&lane->tally->count[COUNT_STRAY], 1);
	else if (errno != EAGAIN)
		note_refusal(lane);
	return 0;
}
