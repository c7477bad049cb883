/* Probes of a route from a UDP socket, and the ICMP errors that answer them. It takes no privilege.
 */
#pragma once

#include <sys/socket.h>

#include "transports/burst.h"

/* A receiver takes it for one of the probes that it echoes, and so for no message. */
struct trace_payload {
	struct header header;
	struct trace_probe probe;
};

#define TRACE_PAYLOAD_SIZE (HEADER_SIZE + sizeof(struct trace_probe))

/*
 * Has ICMP errors put on the socket's error queue, which must then be read. Each also fails one
 * later send or receive, unless it has been read first.
 */
int trace_socket_listen(int fd, int family);

/* @to is NULL for a socket that is connected. */
void trace_socket_send(int fd, int family, const union address *to, uint64_t tag,
		       struct trace_probe probe);

/*
 * For an entry of the error queue of @flow's socket, read with room for a struct trace_payload, of
 * which @length bytes came. Calls run_hear() if it may answer a probe. Returns the errno of an ICMP
 * error about anything else, or 0.
 */
int trace_socket_hear(const struct run *run, unsigned int flow, const union address *receiver,
		      struct msghdr *entry, size_t length);

/* For an entry of any error queue: fills in the kind and the sender. False unless it is ICMP's. */
bool trace_socket_answer(struct msghdr *entry, const union address *receiver,
			 struct trace_answer *answer);
