#include "transports/trace_socket.h"

#include <linux/errqueue.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <netinet/udp.h>

struct icmp_error {
	struct sock_extended_err what;
	union address from;
};

int trace_socket_listen(int fd, int family)
{
	const int on = 1;

	return family == AF_INET ? setsockopt(fd, SOL_IP, IP_RECVERR, &on, sizeof(on))
				 : setsockopt(fd, SOL_IPV6, IPV6_RECVERR, &on, sizeof(on));
}

static struct cmsghdr *put_option(struct msghdr *message, int level, int type, size_t size)
{
	struct cmsghdr *part =
		(struct cmsghdr *)((char *)message->msg_control + message->msg_controllen);

	*part = (struct cmsghdr){ .cmsg_len = CMSG_LEN(size),
				  .cmsg_level = level,
				  .cmsg_type = type };
	message->msg_controllen += CMSG_SPACE(size);
	return part;
}

/* Its TTL, and that it is not segmented, hold for this packet alone, so the flow's own thread can
 * go on sending. */
void trace_socket_send(int fd, int family, const union address *to, uint64_t tag,
		       struct trace_probe probe)
{
	struct trace_payload payload = { .probe = probe };
	alignas(struct cmsghdr) char control[2 * CMSG_SPACE(sizeof(int))] = { 0 };
	struct iovec piece = { &payload, TRACE_PAYLOAD_SIZE };
	struct msghdr message = { .msg_name = (void *)to,
				  .msg_namelen = to ? address_length(to) : 0,
				  .msg_iov = &piece,
				  .msg_iovlen = 1,
				  .msg_control = control };
	struct cmsghdr *ttl = family == AF_INET
				      ? put_option(&message, SOL_IP, IP_TTL, sizeof(int))
				      : put_option(&message, SOL_IPV6, IPV6_HOPLIMIT, sizeof(int));

	memcpy(CMSG_DATA(ttl), &(int){ probe.ttl }, sizeof(int));
	put_option(&message, SOL_UDP, UDP_SEGMENT, sizeof(uint16_t));
	header_write(&payload, tag | TAG_ECHO, SEQUENCE_PROBE);
	/* The first try may only fetch the error that the last answer has left. */
	if (sendmsg(fd, &message, MSG_DONTWAIT) < 0 && errno != ENOBUFS && errno != EPERM)
		sendmsg(fd, &message, MSG_DONTWAIT);
}

static bool find_icmp_error(struct msghdr *entry, struct icmp_error *error)
{
	for (struct cmsghdr *part = CMSG_FIRSTHDR(entry); part; part = CMSG_NXTHDR(entry, part))
		if ((part->cmsg_level == SOL_IP && part->cmsg_type == IP_RECVERR) ||
		    (part->cmsg_level == SOL_IPV6 && part->cmsg_type == IPV6_RECVERR))
			memcpy(error, CMSG_DATA(part),
			       MIN(part->cmsg_len - CMSG_LEN(0), sizeof(*error)));
	return error->what.ee_origin == SO_EE_ORIGIN_ICMP ||
	       error->what.ee_origin == SO_EE_ORIGIN_ICMP6;
}

static enum answer_kind kind_of(const struct icmp_error *error, const union address *receiver)
{
	bool v4 = error->what.ee_origin == SO_EE_ORIGIN_ICMP;

	if (address_equal(&error->from, receiver))
		return ANSWER_ARRIVED;
	return error->what.ee_type == (v4 ? ICMP_TIME_EXCEEDED : ICMP6_TIME_EXCEEDED)
		       ? ANSWER_EXPIRED
		       : ANSWER_REFUSED;
}

bool trace_socket_answer(struct msghdr *entry, const union address *receiver,
			 struct trace_answer *answer)
{
	struct icmp_error error = { 0 };

	if (!find_icmp_error(entry, &error))
		return false;
	answer->kind = kind_of(&error, receiver);
	answer->from = error.from;
	return true;
}

int trace_socket_hear(const struct run *run, unsigned int flow, const union address *receiver,
		      struct msghdr *entry, size_t length)
{
	const struct trace_payload *quote = entry->msg_iov->iov_base;
	bool quoted = length >= TRACE_PAYLOAD_SIZE && header_read(quote).tag;
	struct icmp_error error = { 0 };
	struct trace_answer answer = { 0 };

	if (!find_icmp_error(entry, &error))
		return 0;
	/* That is about a message, or a probe of the MTU. */
	if (error.what.ee_errno == EMSGSIZE)
		return EMSGSIZE;
	answer.kind = kind_of(&error, receiver);
	answer.from = error.from;
	/* RFC 792 asks for no payload, and RFC 4884 may pad with zeroes in its place. */
	if (quoted ? header_read(quote).sequence != SEQUENCE_PROBE : answer.kind == ANSWER_REFUSED)
		return (int)error.what.ee_errno;
	if (quoted)
		answer.probe = quote->probe;
	answer.probe.flow = (uint16_t)flow;
	run_hear(run, &answer);
	return quoted || answer.kind == ANSWER_EXPIRED ? 0 : (int)error.what.ee_errno;
}
