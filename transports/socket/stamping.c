#include "transports/socket/stamping.h"

#include <linux/errqueue.h>
#include <linux/net_tstamp.h>

#include "common/clock.h"
#include "transports/socket/sockets.h"
#include "transports/trace_socket.h"

#define STAMPS_AT_ONCE 8

bool control_find(struct msghdr *message, int level, int type, void *value, size_t size)
{
	for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part; part = CMSG_NXTHDR(message, part))
		if (part->cmsg_level == level && part->cmsg_type == type &&
		    part->cmsg_len >= CMSG_LEN(size)) {
			memcpy(value, CMSG_DATA(part), size);
			return true;
		}
	return false;
}

/* 0 if it has none. */
static uint64_t stamp_of(struct msghdr *message)
{
	struct timespec time = { 0 };

	control_find(message, SOL_SOCKET, SO_TIMESTAMPING, &time, sizeof(time));
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

/* At full rate stamps would cost throughput, and would time the run's own backlog. */
void stamping_start(struct stamping *stamping, const struct run *run, int fd)
{
	if (!run->long_echoes || !run->settings.copy || run->settings.rate == RATE_MAX)
		return;
	wall_clock_read(&stamping->clock);
	stamping->on = !socket_set(fd, SOL_SOCKET, SO_TIMESTAMPING,
				   SOF_TIMESTAMPING_SOFTWARE | SOF_TIMESTAMPING_RX_SOFTWARE |
					   SOF_TIMESTAMPING_OPT_ID | SOF_TIMESTAMPING_OPT_TSONLY);
}

/*
 * The clock is read last. What follows is one system call's way down to the port, a few
 * microseconds, and only a thread that loses its CPU just then adds to the network's time.
 */
struct long_echo stamping_answer(struct stamping *stamping, struct msghdr *message,
				 struct header header, uint64_t bytes)
{
	uint64_t arrived = stamp_of(message);
	uint64_t now = arrived ? wall_clock_read(&stamping->clock) : 0;
	struct long_echo echo = long_echo_make(header, now > arrived ? now - arrived : 0, bytes);

	echo.arrived = echo.held ? htole64(arrived) : 0;
	return echo;
}

ssize_t stamping_send(int fd, struct iovec piece)
{
	const uint32_t wanted = SOF_TIMESTAMPING_TX_SCHED | SOF_TIMESTAMPING_TX_SOFTWARE;
	struct control control = { 0 };
	struct msghdr message = control_message(&piece, &control);
	struct cmsghdr *part = (struct cmsghdr *)control.bytes;

	part->cmsg_len = CMSG_LEN(sizeof(wanted));
	part->cmsg_level = SOL_SOCKET;
	part->cmsg_type = SO_TIMESTAMPING;
	memcpy(CMSG_DATA(part), &wanted, sizeof(wanted));
	message.msg_controllen = CMSG_SPACE(sizeof(wanted));
	return sendmsg(fd, &message, 0);
}

static void note_entry(struct stamping *stamping, struct mmsghdr *entry)
{
	struct msghdr *message = &entry->msg_hdr;
	struct sock_extended_err what;

	if (!control_find(message, SOL_IP, IP_RECVERR, &what, sizeof(what)) &&
	    !control_find(message, SOL_IPV6, IPV6_RECVERR, &what, sizeof(what)))
		return;
	if (what.ee_origin != SO_EE_ORIGIN_TIMESTAMPING) {
		if (stamping->on_error)
			stamping->on_error(stamping, message, entry->msg_len);
	} else if (what.ee_info == SCM_TSTAMP_SCHED) {
		departures_queued(&stamping->departures, what.ee_data, stamp_of(message));
	} else if (what.ee_info == SCM_TSTAMP_SND) {
		departures_sent(&stamping->departures, what.ee_data, stamp_of(message));
	}
}

void stamping_collect(struct stamping *stamping, int fd)
{
	for (int count = STAMPS_AT_ONCE;
	     (stamping->on || stamping->on_error) && count == STAMPS_AT_ONCE;) {
		struct {
			struct control control;
			struct trace_payload quote;
			struct iovec room;
		} slot[STAMPS_AT_ONCE];
		struct mmsghdr entries[STAMPS_AT_ONCE];

		for (int i = 0; i < STAMPS_AT_ONCE; i++) {
			slot[i].room = (struct iovec){ &slot[i].quote, sizeof(slot[i].quote) };
			entries[i].msg_hdr = control_message(&slot[i].room, &slot[i].control);
		}
		count = recvmmsg(fd, entries, STAMPS_AT_ONCE, MSG_ERRQUEUE, NULL);
		for (int i = 0; i < count; i++)
			note_entry(stamping, &entries[i]);
	}
}

void stamping_heard(struct stamping *stamping, struct msghdr *message, const void *echo)
{
	struct long_echo heard = long_echo_read(echo);

	stamping->sequence = heard.header.sequence;
	stamping->echo =
		(struct echo_stamps){ heard.held, heard.bytes, stamp_of(message), heard.arrived };
}

void stamping_split(struct stamping *stamping, int fd, uint64_t sequence, struct round_trip *trip)
{
	if (!stamping->on || stamping->sequence != sequence)
		return;
	stamping_collect(stamping, fd);
	if (wall_clock_read(&stamping->clock))
		round_trip_split(trip, &stamping->departures, sequence, &stamping->echo);
}
