#include "tests/unit/unit.h"
#include "transports/message.h"

#define TOKEN 0x123456789abc

static char *make_stream(size_t size, size_t count)
{
	char *stream = must_calloc(count, size);

	for (size_t i = 0; i < count; i++) {
		char *message = stream + i * size;

		message_fill_whole(message, size, TOKEN);
		header_write(message, header_tag(TOKEN, 2) | (i % 2 ? TAG_ECHO : 0), i);
	}
	return stream;
}

static uint64_t damaged_in(const char *stream, size_t size, size_t count)
{
	struct verifier verifier;
	uint64_t damaged = 0;

	verifier_init(&verifier, size, TOKEN, 2);
	for (size_t at = 0, piece; at < size * count; at += piece) {
		piece = 1 + unit_random(unit_random(2) ? 9 : 2 * size);
		piece = MIN(piece, size * count - at);
		damaged += verifier_check(&verifier, stream + at, piece, at / size, at % size);
	}
	verifier_free(&verifier);
	return damaged;
}

TEST(any_wrong_byte_is_found_however_the_stream_is_cut)
{
	static const size_t sizes[] = { 16, 17, 1000, 2 * BODY_PERIOD + 21 };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		size_t size = sizes[i], places[] = { 0, 7, 8, 15, size / 2, size - 1 };
		auto_free char *stream = make_stream(size, 4);

		assert_int_equal(damaged_in(stream, size, 4), 0);
		for (size_t j = 0; j < ARRAY_SIZE(places); j++) {
			stream[size + places[j]] ^= 1;
			assert_int_equal(damaged_in(stream, size, 4), 1);
			stream[size + places[j]] ^= 1;
		}
	}
}

TEST(a_body_is_finite_floats)
{
	auto_free char *message = make_stream(64 * KIB, 1);

	for (size_t at = HEADER_SIZE; at < 64 * KIB; at += sizeof(float)) {
		float number;

		memcpy(&number, message + at, sizeof(number));
		assert_true(fabsf(number) < 2);
	}
}
