/*
 * The launcher: a process that keeps the capabilities which the daemon gives up. All that it will
 * do with them is start one of our own programs, in a named network namespace.
 */
#pragma once

#include <sys/types.h>

#include "common/error.h"

struct launch {
	const char *program;
	const char *netns; /* empty for the daemon's own */
	int control;       /* a failure to start is sent here, as a fault */
	int scoreboard;    /* -1 for a shared worker */
};

/*
 * Call before any thread exists and before signals are blocked. Returns a pidfd of the launcher.
 * The standard error of all that it starts goes to a pipe, which the caller must read at @output.
 */
int launcher_start(int *output, struct error *error);
void launcher_stop(void);

/* The new process is the daemon's child, and dies with it. Returns a pidfd. */
int launcher_launch(const struct launch *launch, pid_t *pid, struct error *error);
