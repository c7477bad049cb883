/*
 * In a worker with many ends, all sleeping streams on one CPU take turns in one thread. Waking a
 * CPU costs far more than a slow stream's messages do, and they then share that cost.
 */
#pragma once

#include "transports/stream.h"

/* For a stream that has begun. Sets its thread and tid. */
int shared_thread_add(struct stream *stream, const cpu_set_t *anywhere, struct error *error);

/* On return the thread no longer touches it. */
void shared_thread_remove(struct stream *stream);
