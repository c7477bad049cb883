/*
 * A small file that a thread of its own replaces whole, so that the event loop never waits for
 * the disk. Of the versions that pile up behind a slow write, only the newest is written.
 *
 * It is not synced, so it survives a restart of the daemon but not always one of the host.
 */
#pragma once

#include "common/error.h"

struct state_file;

struct state_file *state_file_create(const char *path);

/* Waits for the last write, unless the disk hangs. */
void state_file_free(struct state_file *file);

/* Makes a new version, of @content and a newline. A failure is logged. */
void state_file_write(struct state_file *file, const char *content);
uint64_t state_file_version(const struct state_file *file);

/* 0 if @version or a later one is in the file, and -EINPROGRESS while that is being written. */
int state_file_check(const struct state_file *file, uint64_t version, struct error *error);
