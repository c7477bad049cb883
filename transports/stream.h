/* A stream, in a thread of its own or a shared one: started on its core, kept there, and stopped.
 */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "transports/burst.h"
#include "transports/meter.h"

/* From a step, in place of 0: see stream_sleeps(). */
#define STREAM_SLEEPS 1

/* What a stream does, which is to send or to receive. Only a GPU can make a step wait. */
struct stream_ops {
	int (*begin)(struct stream *stream, struct error *error);
	int (*step)(struct stream *stream, struct error *error);
	void (*end)(struct stream *stream); /* also if begin has failed */
};

extern const struct stream_ops sender_ops, receiver_ops;

struct stream {
	struct lane lane;
	const struct stream_ops *ops;
	void *state; /* theirs */
	int cpu;     /* or CPU_UNPINNED */
	bool spin, shares;
	int fault_fd; /* an eventfd to raise when @fault has been set */

	struct shared_thread *shared; /* NULL if the thread is its own */
	pthread_t thread;
	bool running;
	pid_t tid;
	uint64_t quantum;      /* of a paced sender */
	const char *math_mode; /* of a receiver whose GPU multiplies */
	sem_t ready;
	int wake_fd;
	struct meter meter;

	/* Of its last sleep. */
	bool for_room;
	uint64_t deadline, slack; /* it may wake so much later; 0 for the kernel's default */
	bool heard;               /* something other than room to send may have turned up */

	/* Shared between the two threads. */
	bool stopping, faulted;
	uint64_t charged;          /* its part of a shared thread's CPU time */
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

/* For a step to return: the next is wanted when something turns up, or at @deadline. */
static inline int stream_sleeps(struct stream *stream, bool for_room, uint64_t deadline)
{
	stream->for_room = for_room;
	stream->deadline = deadline;
	return STREAM_SLEEPS;
}

/* Sleeps, whatever turns up. Not in a shared thread. */
void stream_pause(struct stream *stream, uint64_t time);

/* Tells the control thread of @stream->fault. */
void stream_raise_fault(struct stream *stream);
