#include "common/packet.h"

#include <errno.h>
#include <stdalign.h>
#include <string.h>
#include <sys/socket.h>

int packet_send(int fd, const struct packet *packet)
{
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(packet->fds))] = { 0 };
	struct iovec data = { packet->data, packet->size };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };
	size_t length = packet->count * sizeof(int);

	if (packet->count) {
		struct cmsghdr header = { CMSG_LEN(length), SOL_SOCKET, SCM_RIGHTS };

		memcpy(control, &header, sizeof(header));
		memcpy(control + CMSG_LEN(0), packet->fds, length);
		message.msg_control = control;
		message.msg_controllen = CMSG_SPACE(length);
	}
	return sendmsg(fd, &message, MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int packet_receive(int fd, struct packet *packet)
{
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(packet->fds))];
	struct iovec data = { packet->data, packet->size };
	struct msghdr message = { NULL, 0, &data, 1, control, sizeof(control), 0 };
	const struct cmsghdr *header;
	ssize_t length;

	do
		length = recvmsg(fd, &message, MSG_CMSG_CLOEXEC);
	while (length < 0 && errno == EINTR);
	if (length != (ssize_t)packet->size)
		return length < 0 ? -errno : -EPIPE;
	header = CMSG_FIRSTHDR(&message);
	packet->count = header ? (header->cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;
	if (header)
		memcpy(packet->fds, CMSG_DATA(header), packet->count * sizeof(int));
	return 0;
}
