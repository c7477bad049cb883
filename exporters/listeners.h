/* The sockets that HTTP is served on: those that systemd passed, or else one of our own. */
#pragma once

#include "common/address.h"

#define MAX_LISTENERS 8

struct listeners {
	unsigned int count;
	int fd[MAX_LISTENERS];
};

int listeners_open(struct listeners *listeners, const union address *address, struct error *error);

/* Logs where to look. */
void listeners_announce(const struct listeners *listeners, const char *scheme);

/* Only closes: systemd keeps its own copies listening. */
void listeners_close(struct listeners *listeners);
