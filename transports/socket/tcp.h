/*
 * TCP's data path. A message's place in its flow's bytes gives its sequence number, so the receiver
 * looks at one byte of each header, for the echo bit, and with copy = no at none.
 */
#pragma once

#include "transports/socket/stamping.h"
#include "transports/socket/tcp_setup.h"

#define LONG_MESSAGE (256 * KIB)

/* What both ends keep for each connection. */
struct tcp_channel {
	int fd;
	bool polls_first;
	bool stuck; /* the last call filled the socket, or found it empty */
	/* An echo that has been read only in part, or written. */
	size_t echo_size, echo_bytes;
	char echo[sizeof(struct long_echo)];
	struct stamping stamping;
};

/* These fit struct burst_ops. */
int tcp_prepare_sender(struct lane *lane, struct error *error);
ssize_t tcp_send(struct lane *lane, const struct burst *burst, struct error *error);
int tcp_collect_echoes(struct lane *lane, struct message_id echoes[MAX_ECHOES],
		       struct error *error);
void tcp_split_round_trip(struct lane *lane, struct message_id echo, struct round_trip *trip);
void tcp_attend(struct lane *lane);
int tcp_prepare_receiver(struct lane *lane, struct error *error);
ssize_t tcp_receive(struct lane *lane, struct delivery *delivery, struct error *error);

/* For the flow's present connection. */
void channel_start(struct tcp_channel *channel, const struct lane *lane, unsigned int turn);

/* The bytes that a send or recv has @moved; 0 if it has to wait. */
static inline ssize_t tcp_outcome(ssize_t moved, const char *verb, struct error *error)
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
static inline bool channel_is_still_stuck(const struct tcp_channel *channel, short awaited)
{
	return channel->polls_first && channel->stuck &&
	       !poll(&(struct pollfd){ channel->fd, awaited, 0 }, 1, 0);
}

/* Only a socket that stamps needs the slower call. */
static inline ssize_t channel_read(const struct tcp_channel *channel, struct msghdr *message,
				   int flags)
{
	return channel->stamping.on ? recvmsg(channel->fd, message, flags)
				    : recv(channel->fd, message->msg_iov->iov_base,
					   message->msg_iov->iov_len, flags);
}
