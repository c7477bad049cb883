/* The parts of UDP, each of which fits struct burst_ops. */
#pragma once

#include "transports/socket/sockets.h"

/* The kernel's limit on the segments of one send: 128 since Linux 6.9, and 64 before. */
#define MOST_SEGMENTS 128
#define PORTABLE_SEGMENTS 64

/* How many messages of @size fit one segmented datagram. */
static inline unsigned int udp_segments(size_t size)
{
	return MIN(transports[TRANSPORT_UDP].max_size / size, MOST_SEGMENTS);
}

extern const struct trace_ops udp_trace_ops;

int udp_prepare_sender(struct lane *lane, struct error *error);
ssize_t udp_send(struct lane *lane, const struct burst *burst, struct error *error);
int udp_collect_echoes(struct lane *lane, struct message_id echoes[MAX_ECHOES],
		       struct error *error);
void udp_split_round_trip(struct lane *lane, struct message_id echo, struct round_trip *trip);
struct pollfd udp_await_flows(struct lane *lane, bool for_room);

int udp_prepare_receiver(struct lane *lane, struct error *error);
ssize_t udp_receive(struct lane *lane, struct delivery *delivery, struct error *error);
