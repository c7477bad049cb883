/*
 * The protocol of ends: JSON objects, one per packet, between the daemon and a worker.
 *
 * The daemon sends {"version", "op", ...}. The worker answers every request, in order, with the
 * same "op" and either results or "error". A worker whose run breaks sends {"fault": cause}
 * unasked. end_messages.h has the fields of each step.
 */
#pragma once

#include "common/json.h"

#define PROTOCOL_VERSION 1

/* The descriptors that a worker starts with. */
enum { WORKER_CONTROL_FD = 3, WORKER_SCOREBOARD_FD = 4 };

/*
 * A worker with this flag starts with no end. Each packet on its control socket is one byte, with
 * the control socket and the scoreboard of a new end. An end lasts until its own socket is shut
 * down.
 */
#define WORKER_SHARED_FLAG "--shared"

/* A run's token fills this many bits of every message. */
#define TOKEN_BITS 48

enum op {
	OP_LOCATE,
	OP_OPEN,
	OP_CONNECT,
	OP_START,
	OP_TICK,
	OP_MARK,
	OP_DIAGNOSE,
	OP_STOP,
	OP_DRAIN,
	OP_CLOSE,
	OP_SAMPLE, /* the only one that a probe knows */
	OP_COUNT
};

const char *op_name(enum op op);

/* How long the step may take the worker. The daemon allows a little more. */
uint64_t op_time_limit(enum op op);

/* The step of that name, and the one that a request or reply belongs to. OP_COUNT if none. */
enum op op_find(const char *name);
enum op protocol_op(json_object *message);

/* These never block, and take over @body. */
int protocol_send(int fd, enum op op, json_object *body);
int protocol_send_fault(int fd, const char *cause);

/* Never blocks: -EAGAIN if nothing waits, -EPIPE once the other side is gone. */
int protocol_receive(int fd, json_object **message, struct error *error);
