/* One end in a worker: worker.c waits for its events, and worker_steps.c answers the daemon. */
#pragma once

#include "transports/prober.h"
#include "transports/stream.h"
#include "transports/tracer.h"
#include "transports/windows.h"
#include "transports/worker.h"

enum stage { STAGE_IDLE, STAGE_LOCATED, STAGE_OPEN, STAGE_CONNECTED, STAGE_STARTED, STAGE_ANY };

struct worker {
	const struct worker_process *process;
	struct scoreboard *board;
	int fault_fd;
	enum stage stage;
	struct run run;
	struct stream *streams;
	unsigned int stream_count;
	struct drain {
		uint64_t began, progressed, looked, bytes;
	} drain;
	uint64_t port_due; /* for a reading, if this worker owns one; else 0 */
	struct windows windows;
	struct prober prober;
	struct tracer tracer;
	int answers[2]; /* a pipe, which brings the tracer what any thread has heard */
};

/* Returns the reply, which has the error if the step has failed. */
json_object *worker_take_step(struct worker *worker, enum op op, json_object *message);
void worker_end_run(struct worker *worker);

uint64_t worker_bytes_received(const struct worker *worker);

/* Reads the port if that is due. A trial has no ticks, whose readings would do. */
void worker_keep_port_counting(struct worker *worker);
