/* Messages of one flow that lie back to back in memory. */
#pragma once

#include "transports/burst.h"

/* Writes the headers of @burst. */
static inline void frames_stamp(char *frames, const struct lane *lane, const struct burst *burst)
{
	size_t size = lane->run->settings.size, end = burst->offset + burst->bytes;
	uint64_t sequence = burst->sequence, tag = lane_tag(lane, burst->turn);

	header_write(frames, tag | (burst->echo ? TAG_ECHO : 0), sequence);
	for (size_t at = size; at < end; at += size)
		header_write(frames + at, tag, ++sequence);
}

/* The span that starts with the message at @data: as many as follow in order and ask nothing. */
static inline struct span frames_span(const struct lane *lane, const char *data, size_t room)
{
	size_t size = lane->run->settings.size;
	uint64_t tag = header_read(data).tag & ~TAG_ECHO;
	struct span span = { header_read(data).sequence, .bytes = size, .messages = 1, .data = data,
			     .turn = lane_turn(lane, tag) };

	/* No span may run on through the probe's number, and back to zero. */
	if (span.sequence > SEQUENCE_PROBE - room)
		return span;
	for (; span.bytes + size <= room; span.bytes += size, span.messages++) {
		struct header header = header_read(data + span.bytes);

		if (header.tag != tag || header.sequence != span.sequence + span.messages)
			break;
	}
	return span;
}
