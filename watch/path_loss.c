/* Judges a path's loss and retransmits, and whose they are. */
#include <stdio.h>

#include "watch/path_judges.h"
#include "watch/usual.h"

/* So that 1 message in 10,000 is where trouble begins. */
#define LOSS_BACKGROUND 3e-5

/* TCP probes for loss whenever an acknowledgement is slow, so a sound path retransmits a little. */
#define LEAST_RETRANSMIT_BACKGROUND 1e-3
#define UNLEARNT_RETRANSMIT_BACKGROUND 3e-3

/* Flows differ only in their routes through the fabric. */
static void blame_flows(struct path_detectors *path, struct finding *finding)
{
	unsigned int bad = path_count_flows(path, FLOW_LOSSY, FLOW_DEAD);

	if (finding->blame || !bad || !flows_lose_unevenly(&path->flows))
		return;
	snprintf(path->loss_cause, sizeof(path->loss_cause), "on %u of %u flows", bad,
		 path->flows.count);
	finding->blame = BLAME_FABRIC;
	finding->cause = path->loss_cause;
}

/* A counter is others' too, so it takes the blame only for loss that it is large enough for. */
static void blame_loss(struct path_detectors *path, uint64_t now)
{
	struct finding *finding = &path->loss.episode.finding;
	const beside_list *around = &path->around_loss;
	double enough = finding->value * finding->weight / 2;

	movements_collect(&path->movements, path->around_loss_until, now, &path->around_loss);
	path->around_loss_until = now;
	finding->blame = BLAME_UNKNOWN;
	finding->cause = NULL;
	if (beside_rise(around, SOCKET_OVERFLOWS) >= enough ||
	    beside_rise(around, port_counter_name(PORT_OUT_OF_BUFFER).name) >= enough) {
		finding->blame = path->traits.has_peer ? BLAME_PEER : BLAME_HOST;
		finding->cause = "the receiver had no room for them";
	} else if (path->local) {
		finding->blame = BLAME_HOST;
	} else if (beside_rise(around, port_counter_name(PORT_CRC_ERRORS).name) >= enough ||
		   beside_rise(around, port_counter_name(PORT_FEC_UNCORRECTABLE_BLOCKS).name) >=
			   enough) {
		finding->blame = BLAME_LINK;
		finding->cause = "frames arrived damaged";
	}
	blame_flows(path, finding);
}

void path_judge_loss(struct path_detectors *path, const struct path_interval *interval)
{
	struct finding *finding = &path->loss.episode.finding;
	bool was_open = finding->open;

	count_detector_add(&path->loss, &interval->loss, LOSS_BACKGROUND);
	finding->usual = 0;
	if (!was_open && finding->open) {
		list_release(&path->around_loss, beside_free);
		path->around_loss_until = finding->began - MIN(finding->began, MOVEMENT_LEAD);
	}
	if (finding->open && finding->last == interval->loss.to)
		blame_loss(path, interval->to);
}

/* Trouble may have begun within a block, so the better of two in a row is taken. */
static void learn_retransmits(struct path_detectors *path, double ratio, double background)
{
	double *usual = &path->levels.retransmit_ratio, before = path->last_retransmit_ratio;

	path->last_retransmit_ratio = ratio;
	ratio = fmin(ratio, before);
	/* Bursts make the ratio of a block uncertain, so it improves slowly too. */
	if (!isnan(before) && ratio < ABOVE_BACKGROUND * background)
		usual_learn(usual, ratio, LEARNING_BLOCK / (ratio < *usual ? 64 : 1),
			    ratio < *usual);
}

void path_judge_retransmits(struct path_detectors *path, const struct counted *retransmits)
{
	struct finding *finding = &path->retransmits.episode.finding;
	double usual = path->levels.retransmit_ratio, ratio;
	double background = isnan(usual) ? UNLEARNT_RETRANSMIT_BACKGROUND
					 : fmax(usual, LEAST_RETRANSMIT_BACKGROUND);

	count_detector_add(&path->retransmits, retransmits, background);
	finding->usual = usual;
	if (finding->open && finding->last == retransmits->to) {
		finding->blame = path->local ? BLAME_HOST : BLAME_UNKNOWN;
		finding->cause = NULL;
		blame_flows(path, finding);
	}
	ratio = counted_gather(&path->sound_retransmits, retransmits, finding->open);
	if (!isnan(ratio))
		learn_retransmits(path, ratio, background);
}
