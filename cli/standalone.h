/* A private daemon, for as long as one command needs it. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

struct standalone {
	pid_t pid; /* 0 if there is none */
	int log;
	char url[64];
};

/* @config may be NULL. Requests may be sent at once, and fail if the daemon does not start. */
int standalone_start(struct standalone *standalone, const char *config, struct error *error);

/* If the daemon had failed, replaces @error with its last words. */
void standalone_stop(struct standalone *standalone, struct error *error);
