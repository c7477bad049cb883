#include "common/protocol.h"

#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>

#include "common/clock.h"

/* Twice the largest message: a mark of 64 streams with every bucket of its histogram in use. */
#define MAX_PACKET (128 * KIB)

static const struct {
	const char *name;
	uint64_t time_limit;
} ops[OP_COUNT] = {
	[OP_LOCATE] = { "locate", 20 * SECOND },   /* includes loading the program */
	[OP_OPEN] = { "open", MINUTE },            /* includes starting DPDK, and its NIC */
	[OP_CONNECT] = { "connect", 20 * SECOND }, /* includes waiting for that NIC's link */
	[OP_START] = { "start", MINUTE },          /* includes loading a GPU's kernels */
	[OP_TICK] = { "tick", 2 * SECOND },
	[OP_MARK] = { "mark", 2 * SECOND },
	[OP_DIAGNOSE] = { "diagnose", 2 * SECOND },
	[OP_STOP] = { "stop", 2 * SECOND },
	[OP_DRAIN] = { "drain", 2 * SECOND },
	[OP_CLOSE] = { "close", 5 * SECOND },
	[OP_SAMPLE] = { "sample", 10 * SECOND },
};

const char *op_name(enum op op)
{
	return ops[op].name;
}

uint64_t op_time_limit(enum op op)
{
	return ops[op].time_limit;
}

enum op op_find(const char *name)
{
	enum op op = 0;

	while (op < OP_COUNT && strcmp(name, ops[op].name) != 0)
		op++;
	return op;
}

enum op protocol_op(json_object *message)
{
	return op_find(json_get_string(message, "op"));
}

static int send_message(int fd, const char *key, const char *value, json_object *body)
{
	auto_json json_object *message = body ? body : json_new_object();
	const char *text;

	json_put_u64(message, "version", PROTOCOL_VERSION);
	json_put_string(message, key, value);
	text = json_text(message);
	return send(fd, text, strlen(text), MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int protocol_send(int fd, enum op op, json_object *body)
{
	return send_message(fd, "op", op_name(op), body);
}

int protocol_send_fault(int fd, const char *cause)
{
	return send_message(fd, "fault", cause, NULL);
}

/* A side that left with requests unread shows as a reset, ahead of its last message. */
static ssize_t receive(int fd, char *packet, size_t room, int flags)
{
	ssize_t length = recv(fd, packet, room, flags | MSG_DONTWAIT);

	return length < 0 && errno == ECONNRESET ? recv(fd, packet, room, flags | MSG_DONTWAIT)
						 : length;
}

int protocol_receive(int fd, json_object **message, struct error *error)
{
	auto_free char *packet = NULL;
	ssize_t length = receive(fd, NULL, 0, MSG_PEEK | MSG_TRUNC);
	uint64_t version;

	if (length > 0) {
		length = MIN(length, (ssize_t)MAX_PACKET);
		packet = must_reserve((size_t)length, 1);
		length = receive(fd, packet, (size_t)length, 0);
	}
	if (length < 0)
		return error_from_errno(error, "cannot read the control socket");
	if (!length)
		return error_set(error, EPIPE, "the control socket was closed");
	if (json_parse(packet, (size_t)length, message, error) < 0)
		return -EPROTO;

	version = json_get_u64(*message, "version");
	if (version == PROTOCOL_VERSION)
		return 0;
	json_unref(message);
	return error_set(error, EPROTO,
			 "protocol version %" PRIu64 " met version %d: restart after an upgrade",
			 version, PROTOCOL_VERSION);
}
