#include "transports/message.h"

/* With these bits clear, a body reads as finite FP16 and FP32 below 2, wherever a number starts. */
#define TOP_EXPONENT_BITS UINT64_C(0x4040404040404040)

/* SplitMix64: a body must not compress, or a link that compresses would look faster than it is. */
static uint64_t next_random(uint64_t *state)
{
	uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return bits ^ bits >> 31;
}

void message_fill(char *message, size_t size, uint64_t token)
{
	size_t end = message_footprint(size);

	for (size_t at = HEADER_SIZE; at < end; at += sizeof(uint64_t)) {
		uint64_t word = htole64(next_random(&token) & ~TOP_EXPONENT_BITS);

		memcpy(message + at, &word, MIN(sizeof(word), end - at));
	}
}

void message_fill_whole(char *message, size_t size, uint64_t token)
{
	message_fill(message, size, token);
	for (size_t at = message_footprint(size); at < size; at += BODY_PERIOD)
		memcpy(message + at, message + HEADER_SIZE, MIN(BODY_PERIOD, size - at));
}

void verifier_init(struct verifier *verifier, size_t size, uint64_t token, unsigned int flow)
{
	*verifier = (struct verifier){
		.model = must_calloc(message_footprint(size), 1),
		.size = size,
		.tag = header_tag(token, flow),
	};
	message_fill(verifier->model, size, token);
}

void verifier_free(struct verifier *verifier)
{
	free(verifier->model);
	verifier->model = NULL;
}

/* Checks a piece that lies within one message. */
static bool piece_is_intact(struct verifier *verifier, const char *data, size_t length,
			    uint64_t sequence, size_t offset)
{
	bool echo = offset <= HEADER_ECHO_BYTE && offset + length > HEADER_ECHO_BYTE &&
		    (data[HEADER_ECHO_BYTE - offset] & 0x80);

	header_write(verifier->model, verifier->tag | (echo ? TAG_ECHO : 0), sequence);
	while (length) {
		size_t at = offset < HEADER_SIZE
				    ? offset
				    : HEADER_SIZE + (offset - HEADER_SIZE) % BODY_PERIOD;
		size_t part = MIN(length, HEADER_SIZE + BODY_PERIOD - at);

		if (memcmp(data, verifier->model + at, part) != 0)
			return false;
		data += part;
		offset += part;
		length -= part;
	}
	return true;
}

uint64_t verifier_check(struct verifier *verifier, const char *data, size_t length,
			uint64_t sequence, size_t offset)
{
	uint64_t damaged = 0;

	for (; length; sequence++, offset = 0) {
		size_t piece = MIN(length, verifier->size - offset);

		verifier->damaged |= !piece_is_intact(verifier, data, piece, sequence, offset);
		if (offset + piece == verifier->size) {
			damaged += verifier->damaged;
			verifier->damaged = false;
		}
		data += piece;
		length -= piece;
	}
	return damaged;
}
