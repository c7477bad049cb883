/* A stream's thread: started on its core, kept there, and stopped. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "transports/burst.h"
#include "transports/meter.h"

struct stream {
	struct lane lane;
	int cpu; /* or CPU_UNPINNED */
	bool spin;
	int fault_fd; /* an eventfd to raise when @fault has been set */

	pthread_t thread;
	bool running;
	pid_t tid;
	uint64_t quantum;      /* of a paced sender */
	const char *math_mode; /* of a receiver whose GPU multiplies */
	sem_t ready;
	int wake_fd;
	struct meter meter;

	/* Shared between the two threads. */
	bool stopping, faulted;
	bool pending;              /* the GPU has yet to finish with what was received */
	uint64_t due[MAX_STREAMS]; /* see stream_settle() */
	uint64_t settlements;      /* rises after those have */
	struct error fault;
};

/* For the control thread. An unpinned thread may run on any of @anywhere. */
int stream_start(struct stream *stream, const cpu_set_t *anywhere, struct error *error);
void stream_ask_to_stop(struct stream *stream);
void stream_join(struct stream *stream);

/* @sent has each sending thread's count of the messages that have had time to arrive. */
void stream_settle(struct stream *stream, const struct per_stream *sent);
const struct error *stream_fault(const struct stream *stream);

/* Updates the thread's CPU time, and puts it back on its core if something moved it. */
int stream_inspect(struct stream *stream, struct error *error);

/* For the stream's thread. */
static inline bool stream_stopping(const struct stream *stream)
{
	return __atomic_load_n(&stream->stopping, __ATOMIC_ACQUIRE);
}

static inline void stream_set_pending(struct stream *stream, bool pending)
{
	__atomic_store_n(&stream->pending, pending, __ATOMIC_RELEASE);
}

/* Lets stream_start() return. */
void stream_ready(struct stream *stream);

/* Returns whether something other than room to send may have turned up. */
bool stream_sleep(struct stream *stream, bool for_room, uint64_t deadline);

/* Sleeps, whatever turns up. */
void stream_pause(struct stream *stream, uint64_t time);

/* The two bodies of a stream's thread. Each calls stream_ready() unless it fails before. */
int sender_run(struct stream *stream, struct error *error);
int receiver_run(struct stream *stream, struct error *error);
