#include "watch/pause_frames.h"

#include <math.h>

/* A frame asks for at most this many bit times of silence. */
#define LONGEST_PAUSE (65535.0 * 512)

/* Pauses are how a lossless network works, until they can stop a link for this share of time. */
#define SHARE_OF_TIME 0.1
#define FEWEST_A_SECOND 10

static const struct persistence_rule rule = { 5 * SECOND, 15 * SECOND };

static const enum port_counter first_counter[] = {
	[PAUSE_RECEIVED] = PORT_RX_PAUSE,
	[PAUSE_SENT] = PORT_TX_PAUSE,
};

/* Some drivers count a priority's frames for the whole link too. NAN if all are. */
static double total(const double frames[1 + PRIORITIES])
{
	double by_priority = NAN;

	for (size_t i = 1; i <= PRIORITIES; i++)
		if (!isnan(frames[i]))
			by_priority = fmax(by_priority, 0) + frames[i];
	return fmax(frames[0], by_priority);
}

static void describe(struct pause_frames *pauses)
{
	bool sent = total(pauses->frames[PAUSE_SENT]) > total(pauses->frames[PAUSE_RECEIVED]);
	const double *frames = pauses->frames[sent ? PAUSE_SENT : PAUSE_RECEIVED];
	size_t most = 1;

	for (size_t i = 1; i <= PRIORITIES; i++)
		most = frames[i] > frames[most] ? i : most;
	text_clear(&pauses->cause);
	text_add(&pauses->cause, sent ? "sent by this host" : "received from the network");
	if (frames[most] > total(frames) / 2)
		text_addf(&pauses->cause, ", for priority %zu", most - 1);
	pauses->finding.cause = pauses->cause.data;
	pauses->finding.value = total(frames) / pauses->finding.weight;
	pauses->finding.usual = NAN;
	pauses->finding.blame = sent ? BLAME_HOST : BLAME_FABRIC;
}

void pause_frames_update(struct pause_frames *pauses, const struct port *before,
			 const struct port *after)
{
	double rises[PAUSE_DIRECTIONS][1 + PRIORITIES], rate;
	double seconds = clock_seconds(after->time - before->time);
	double most = fmax(SHARE_OF_TIME * (double)after->speed / LONGEST_PAUSE, FEWEST_A_SECOND);
	struct finding *finding = &pauses->finding;

	for (enum pause_direction way = 0; way < PAUSE_DIRECTIONS; way++)
		for (unsigned int i = 0; i <= PRIORITIES; i++)
			rises[way][i] = port_rise(before, after, first_counter[way] + i, 1);
	rate = fmax(total(rises[PAUSE_RECEIVED]), total(rises[PAUSE_SENT])) / seconds;
	if (rate < most)
		persistence_add_good(&pauses->persistence, &rule, before->time, after->time,
				     finding);
	if (!(rate >= most) || !after->speed)
		return;
	if (persistence_add_bad(&pauses->persistence, &rule, before->time, after->time, finding)) {
		memset(pauses->frames, 0, sizeof(pauses->frames));
		finding->weight = 0;
	}
	for (enum pause_direction way = 0; way < PAUSE_DIRECTIONS; way++)
		for (unsigned int i = 0; i <= PRIORITIES; i++)
			pauses->frames[way][i] += fmax(rises[way][i], 0);
	finding->weight += seconds;
	describe(pauses);
}
