/* The detector of pause: enough pause frames, of either direction, to hold a link back. */
#pragma once

#include "host/ports/port.h"
#include "watch/recurrence.h"

enum pause_direction { PAUSE_RECEIVED, PAUSE_SENT, PAUSE_DIRECTIONS };

/* Starts zeroed. */
struct pause_frames {
	struct finding finding;
	struct text cause;
	struct persistence persistence;
	/* Of the episode: those of the whole link, and then of each priority. */
	double frames[PAUSE_DIRECTIONS][1 + PRIORITIES];
};

void pause_frames_update(struct pause_frames *pauses, const struct port *before,
			 const struct port *after);
