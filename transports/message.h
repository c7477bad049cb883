/*
 * What travels. A message is a 16-byte header and a body that follows from the run's token, so the
 * receiver can check every byte without having been sent a copy. An echo is a header alone,
 * unless the ends have agreed on long ones.
 */
#pragma once

#include <endian.h>
#include <string.h>

#include "common/protocol.h"

/* Little-endian on the wire. */
struct header {
	uint64_t tag; /* from the lowest bit: token, 15 bits of flow, the echo bit */
	uint64_t sequence;
};

#define HEADER_SIZE sizeof(struct header)
#define TAG_ECHO (UINT64_C(1) << 63)

/* Where a reader that has only part of a header finds the flow's low byte and the echo bit. */
#define HEADER_FLOW_BYTE (TOKEN_BITS / 8)
#define HEADER_ECHO_BYTE 7

/* The sequence number of an echo request that is not one of the run's messages. */
#define SEQUENCE_PROBE UINT64_MAX

/* The body of a longer message repeats, so that memory use does not grow with its size. */
#define BODY_PERIOD MIB

static inline uint64_t header_tag(uint64_t token, unsigned int flow)
{
	return token | (uint64_t)flow << TOKEN_BITS;
}

static inline unsigned int tag_flow(uint64_t tag)
{
	return (unsigned int)((tag & ~TAG_ECHO) >> TOKEN_BITS);
}

static inline uint64_t tag_token(uint64_t tag)
{
	return tag & ((UINT64_C(1) << TOKEN_BITS) - 1);
}

static inline void header_write(void *target, uint64_t tag, uint64_t sequence)
{
	struct header header = { htole64(tag), htole64(sequence) };

	memcpy(target, &header, sizeof(header));
}

static inline struct header header_read(const void *source)
{
	struct header header;

	memcpy(&header, source, sizeof(header));
	return (struct header){ le64toh(header.tag), le64toh(header.sequence) };
}

struct long_echo {
	struct header header;
	uint64_t held;    /* nanoseconds since the receiver's kernel had it; 0 if unknown */
	uint64_t bytes;   /* of a probe: its length; in a stream: those read after the header */
	uint64_t arrived; /* that kernel's stamp, on its wall clock; 0 if unknown */
};

/* As it travels. */
static inline struct long_echo long_echo_make(struct header header, uint64_t held, uint64_t bytes)
{
	struct long_echo echo = { .held = htole64(held), .bytes = htole64(bytes) };

	header_write(&echo.header, header.tag, header.sequence);
	return echo;
}

static inline struct long_echo long_echo_read(const void *source)
{
	struct long_echo echo;

	memcpy(&echo, source, sizeof(echo));
	return (struct long_echo){ header_read(source), le64toh(echo.held), le64toh(echo.bytes),
				   le64toh(echo.arrived) };
}

/* The bytes that a message of @size occupies in a sender's memory. */
static inline size_t message_footprint(size_t size)
{
	return MIN(size, HEADER_SIZE + BODY_PERIOD);
}

/* Writes the body of a message of @size after the room for its header. */
void message_fill(char *message, size_t size, uint64_t token);

/* Likewise, with every repetition of the body, for a message that must be all in memory. */
void message_fill_whole(char *message, size_t size, uint64_t token);

/* Follows one flow's bytes, however they are cut into pieces. */
struct verifier {
	char *model; /* a message as it should be */
	size_t size;
	uint64_t tag;
	bool damaged; /* the unfinished message is */
};

void verifier_init(struct verifier *verifier, size_t size, uint64_t token, unsigned int flow);
void verifier_free(struct verifier *verifier);

/*
 * Checks @length bytes that begin @offset bytes into message @sequence and may run on through later
 * ones. Returns how many of the messages that end here were damaged.
 */
uint64_t verifier_check(struct verifier *verifier, const char *data, size_t length,
			uint64_t sequence, size_t offset);
