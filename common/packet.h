/* A packet of fixed size on a Unix socket, and the descriptors that travel with it. */
#pragma once

#include <stddef.h>

#define MAX_PASSED 2

struct packet {
	void *data;
	size_t size;
	int fds[MAX_PASSED];
	size_t count;
};

int packet_send(int fd, const struct packet *packet);

/* -EPIPE once the other side is gone. Descriptors for which there is no room are left out. */
int packet_receive(int fd, struct packet *packet);
