/* Asking the kernel for software timestamps (SO_TIMESTAMPING), and reading what it attaches. */
#pragma once

#include <sys/socket.h>

#include "transports/burst.h"
#include "transports/stamps.h"

/* Room for all that comes with a packet or a stamp. */
struct control {
	alignas(struct cmsghdr) char bytes[160];
};

static inline struct msghdr control_message(struct iovec *room, struct control *control)
{
	return (struct msghdr){ .msg_iov = room,
				.msg_iovlen = 1,
				.msg_control = control,
				.msg_controllen = sizeof(*control) };
}

/* Copies out the control message of that @level and @type, if there is one. */
bool control_find(struct msghdr *message, int level, int type, void *value, size_t size);

/* One socket's. Starts zeroed, which is off. */
struct stamping {
	bool on;
	struct wall_clock clock;
	struct departures departures;
	uint64_t sequence; /* of the last echo, which @echo describes */
	struct echo_stamps echo;
	/* Optional, and heeded while off too: gets the error queue's entries that are no stamps. */
	void (*on_error)(struct stamping *stamping, struct msghdr *entry, size_t length);
};

/* Stamps all that arrives, if @run is one for that and the kernel agrees. */
void stamping_start(struct stamping *stamping, const struct run *run, int fd);

/* For the receiver: the echo of @header, which @message has read. Send it at once. */
struct long_echo stamping_answer(struct stamping *stamping, struct msghdr *message,
				 struct header header, uint64_t bytes);

/* For the sender: a send() that is stamped. */
ssize_t stamping_send(int fd, struct iovec piece);

/* Empties the error queue, where the stamps of sends are, and which keeps poll() from sleeping. */
void stamping_collect(struct stamping *stamping, int fd);

/* Notes the echo that was last in what @message has read. */
void stamping_heard(struct stamping *stamping, struct msghdr *message, const void *echo);
void stamping_split(struct stamping *stamping, int fd, uint64_t sequence, struct round_trip *trip);
