/* The parts of path_detectors.c, each of which is in a file of its own. */
#pragma once

#include "watch/path_detectors.h"

void path_judge_loss(struct path_detectors *path, const struct path_interval *interval);
void path_judge_retransmits(struct path_detectors *path, const struct counted *retransmits);
void path_judge_rate(struct path_detectors *path, const struct path_interval *interval);
void path_judge_delays(struct path_detectors *path, const struct path_interval *interval);

/* Those whose health is from @least to @most. */
unsigned int path_count_flows(const struct path_detectors *path, enum flow_health least,
			      enum flow_health most);
