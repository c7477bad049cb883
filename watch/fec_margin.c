#include "watch/fec_margin.h"

#include <math.h>

#include "host/ports/fec.h"

/* Long enough for a histogram to have a tail, and for a driver whose counters lag. */
#define WINDOW (4 * SECOND)

#define HIGHEST_RATIO 1e-5
#define SHARE_OF_LIMIT 0.1
#define TIMES_USUAL 10
#define HARMLESS_RATIO 1e-8

/* The frame loss ratio that IEEE 802.3 allows from 200 Gbit/s. */
#define ALLOWED_LOSS 6.2e-11

/* Trouble is over only this far below its threshold. */
#define HYSTERESIS 0.8

/* In seconds. */
#define USUAL_AFTER 300
#define USUAL_OVER 86400

#define LANE_STANDS_OUT 0.75

static const struct persistence_rule rule = { 2 * WINDOW, 4 * WINDOW };

static double usual_ratio(const struct fec_level *level)
{
	return level->seconds >= USUAL_AFTER ? level->ratio : NAN;
}

static void learn(struct fec_level *level, double ratio, double seconds)
{
	level->ratio += (ratio - level->ratio) * seconds / (level->seconds + seconds);
	level->seconds = (unsigned int)fmin(level->seconds + round(seconds), USUAL_OVER);
}

static double highest_ratio(const struct fec_level *level, const struct port *port)
{
	double highest = fmin(HIGHEST_RATIO, SHARE_OF_LIMIT * fec_limit(port));

	if (isnan(usual_ratio(level)))
		return highest;
	return fmin(highest, fmax(TIMES_USUAL * level->ratio, HARMLESS_RATIO));
}

static void add_worst_lane(struct text *cause, const struct port *before, const struct port *after)
{
	double all = port_rise(before, after, PORT_LANE_CORRECTIONS, MAX_LANES);

	if (after->lanes == 1 || !counters_have(&after->counters, PORT_LANE_CORRECTIONS + 1))
		return;
	for (unsigned int lane = 0; lane < MAX_LANES; lane++) {
		double share = port_rise(before, after, PORT_LANE_CORRECTIONS + lane, 1) / all;

		if (share >= LANE_STANDS_OUT)
			text_addf(cause, "%s%.0f%% of the corrections on lane %u",
				  cause->length ? "; " : "", 100 * share, lane);
	}
}

static void add_bad(struct fec_margin *margin, const struct port *port, double ratio, double loss)
{
	const struct port *start = &margin->start;
	struct finding *finding = &margin->finding;
	double seconds = clock_seconds(port->time - start->time);

	if (persistence_add_bad(&margin->persistence, &rule, start->time, port->time, finding)) {
		finding->value = NAN;
		finding->weight = 0;
	}
	if (!isnan(ratio)) {
		finding->value = (fmax(finding->value, 0) * finding->weight + ratio * seconds) /
				 (finding->weight + seconds);
		finding->weight += seconds;
	}
	text_clear(&margin->cause);
	if (loss > HYSTERESIS * ALLOWED_LOSS)
		text_addf(
			&margin->cause,
			"up to %.0f symbols corrected in a codeword, which predicts a loss of %.0e",
			fec_worst_symbols(start, port), loss);
	else if (!isnan(fec_limit(port)))
		text_addf(&margin->cause, "FEC's limit is %.1e", fec_limit(port));
	add_worst_lane(&margin->cause, start, port);
	finding->cause = margin->cause.length ? margin->cause.data : NULL;
	finding->usual = usual_ratio(&margin->level);
	finding->blame = BLAME_LINK;
}

static void judge_window(struct fec_margin *margin, const struct port *port)
{
	const struct port *start = &margin->start;
	struct fec_level *level = &margin->level;
	double ratio = fec_ratios(start, port).before_fec, loss = fec_predicted_loss(start, port);
	double strictness = margin->finding.open ? HYSTERESIS : 1;

	if (port->speed && port->fec && (port->speed != level->speed || port->fec != level->mode))
		*level = (struct fec_level){ .speed = port->speed, .mode = port->fec };
	if (ratio > strictness * highest_ratio(level, port) || loss > strictness * ALLOWED_LOSS) {
		add_bad(margin, port, ratio, loss);
	} else if (!isnan(ratio) || !isnan(loss) || port->fec == FEC_OFF) {
		persistence_add_good(&margin->persistence, &rule, start->time, port->time,
				     &margin->finding);
		if (!isnan(ratio) && !margin->finding.open && !margin->persistence.bad)
			learn(level, ratio, clock_seconds(port->time - start->time));
	}
}

/* A link that trains corrects much, so a window holds only time in which it was up. */
void fec_margin_update(struct fec_margin *margin, const struct port *port)
{
	const struct port *start = &margin->start;
	bool steady = start->up && port->up && start->carrier_changes == port->carrier_changes;

	if (steady && port->time - start->time < WINDOW)
		return;
	if (steady)
		judge_window(margin, port);
	margin->start = *port;
}

void fec_margin_accept(struct fec_margin *margin)
{
	margin->finding.open = false;
	margin->persistence = (struct persistence){ 0 };
	margin->level = (struct fec_level){ 0 };
}
