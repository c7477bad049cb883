/* Receiving UDP: several datagrams a call, each of which may be many messages merged by GRO. */
#include <netinet/udp.h>

#include "transports/socket/stamping.h"
#include "transports/socket/udp.h"

#define SLOTS (MAX_SPANS / MOST_SEGMENTS)
#define SLOT_SIZE (64 * KIB)

struct slot {
	struct buffer *buffer;
	struct iovec room;
	union address source;
	struct control control;
};

struct datagram_receiver {
	int fd;
	size_t size;
	unsigned int slots;
	unsigned int empty; /* so many slots, from the first, lack a buffer */
	struct slot slot[SLOTS];
	struct mmsghdr datagrams[SLOTS];
	struct stamping stamping;
};

int udp_prepare_receiver(struct lane *lane, struct error *error)
{
	struct datagram_receiver *udp = lane->state = must_calloc(1, sizeof(*udp));

	udp->fd = lane_socket(lane);
	udp->size = lane->run->settings.size;
	udp->slots = udp->empty = MIN(lane->run->batch, SLOTS);
	/* A kernel without GRO hands over one message a slot, which is read the same way. */
	if (lane->run->batch > 1)
		socket_set(udp->fd, SOL_UDP, UDP_GRO, 1);
	stamping_start(&udp->stamping, lane->run, udp->fd);
	if (udp->stamping.on) {
		socket_set(udp->fd, SOL_IP, IP_RECVTOS, 1);
		socket_set(udp->fd, SOL_IPV6, IPV6_RECVTCLASS, 1);
	}
	return lane_make_pool(lane, udp->slots, SLOT_SIZE, error);
}

/* The last buffer released goes to the last slot, so that each slot keeps its warm one. */
static bool fill_slots(struct lane *lane, struct datagram_receiver *udp)
{
	for (; udp->empty; udp->empty--) {
		struct slot *slot = &udp->slot[udp->empty - 1];

		slot->buffer = pool_take(&lane->pool);
		if (!slot->buffer)
			return false;
		slot->room = (struct iovec){ slot->buffer->data, SLOT_SIZE };
		udp->datagrams[udp->empty - 1].msg_hdr = (struct msghdr){
			.msg_name = &slot->source,
			.msg_namelen = sizeof(slot->source),
			.msg_iov = &slot->room,
			.msg_iovlen = 1,
			.msg_control = &slot->control,
			.msg_controllen = sizeof(slot->control),
		};
	}
	return true;
}

static size_t segment_size(struct mmsghdr *datagram)
{
	int size = 0;

	control_find(&datagram->msg_hdr, SOL_UDP, UDP_GRO, &size, sizeof(size));
	return size > 0 ? (size_t)size : datagram->msg_len;
}

static void note_class(struct lane *lane, struct msghdr *datagram)
{
	uint8_t tos;
	int class;

	if (control_find(datagram, SOL_IP, IP_TOS, &tos, sizeof(tos)))
		lane_saw_class(lane, tos);
	else if (control_find(datagram, SOL_IPV6, IPV6_TCLASS, &class, sizeof(class)))
		lane_saw_class(lane, (uint8_t) class);
}

static void answer(struct lane *lane, struct msghdr *datagram, struct header header, size_t length)
{
	struct datagram_receiver *udp = lane->state;
	bool probe = header.sequence == SEQUENCE_PROBE;
	struct long_echo echo =
		stamping_answer(&udp->stamping, datagram, header, probe ? length : 0);

	sendto(udp->fd, &echo, lane->run->long_echoes ? sizeof(echo) : HEADER_SIZE, 0,
	       datagram->msg_name, datagram->msg_namelen);
	if (!probe)
		note_class(lane, datagram);
}

/* Answers and counts. Returns whether the segment is one of the run's messages. */
static bool admit(struct lane *lane, struct msghdr *datagram, const char *data, size_t length)
{
	const struct datagram_receiver *udp = lane->state;
	struct header header = length >= HEADER_SIZE ? header_read(data) : (struct header){ 0 };
	bool probe = header.sequence == SEQUENCE_PROBE;

	if (lane_turn(lane, header.tag) >= lane->flows.count || (length != udp->size && !probe)) {
		counter_add(&lane->tally->count[COUNT_STRAY], 1);
		return false;
	}
	if (header.tag & TAG_ECHO)
		answer(lane, datagram, header, length);
	return !probe;
}

static void unpack(struct lane *lane, unsigned int index, struct delivery *delivery)
{
	struct datagram_receiver *udp = lane->state;
	const struct slot *slot = &udp->slot[index];
	size_t length = udp->datagrams[index].msg_len, at = 0;
	size_t segment = segment_size(&udp->datagrams[index]);

	do {
		const char *data = slot->buffer->data + at;
		struct span *span = &delivery->span[delivery->count];

		if (!admit(lane, &udp->datagrams[index].msg_hdr, data, MIN(segment, length - at)) ||
		    delivery->count == MAX_SPANS) {
			at += segment;
			continue;
		}
		*span = frames_span(lane, data, length - at);
		span->buffer = buffer_share(slot->buffer);
		delivery->count++;
		at += span->bytes;
	} while (at < length);
	pool_release(&lane->pool, slot->buffer);
}

ssize_t udp_receive(struct lane *lane, struct delivery *delivery, struct error *error)
{
	struct datagram_receiver *udp = lane->state;
	/* After an empty poll one is likely to come alone, and looking for more delays its echo. */
	unsigned int wanted = udp->empty ? udp->slots : 1;
	ssize_t bytes = 0;
	int count;

	lane->starved = !fill_slots(lane, udp);
	if (lane->starved)
		return 0;
	count = recvmmsg(udp->fd, udp->datagrams, wanted, 0, NULL);
	if (count < 0)
		return errno == EAGAIN ? 0 : error_from_errno(error, "cannot receive");
	udp->empty = (unsigned int)count;
	counter_add(&lane->tally->count[COUNT_BUNDLES], udp->empty);
	for (unsigned int i = 0; i < udp->empty; i++) {
		bytes += MAX(udp->datagrams[i].msg_len, 1);
		unpack(lane, i, delivery);
	}
	return bytes;
}
