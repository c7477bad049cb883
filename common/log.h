/* The daemon's log: the journal, with fields, where systemd connected it; else standard error. */
#pragma once

#include <syslog.h>

#include "common/error.h"

/*
 * Until this call, whoever logs writes the line. From then on any thread may log, and none waits:
 * lines are queued for a writer thread, and counted where they have to be dropped. So is what
 * child processes write to the pipe whose reading end is @children, which this takes over.
 *
 * Call it after the last fork(), once capabilities are dropped, and before other threads start.
 */
int log_start(int children, struct error *error);

/* Once the children have ended. Waits at most two seconds for the queue to be written. */
void log_stop(void);

/*
 * @path, if not NULL, is the name of the path concerned, and @peer, if not NULL or empty, is where
 * it sends to. They become the fields WARMWIRE_PATH and WARMWIRE_PEER.
 */
void log_path(int priority, const char *path, const char *peer, const char *format, ...)
	printf_like(4, 5);

/* Likewise, for a sweep's id and WARMWIRE_SWEEP. */
void log_sweep(int priority, const char *id, const char *format, ...) printf_like(3, 4);

#define log_daemon(priority, ...) log_path(priority, NULL, NULL, __VA_ARGS__)
