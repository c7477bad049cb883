/*
 * A path's usual level follows an improvement within a minute, and a decline only over most of a
 * day, so that a fault that creeps in does not become usual. Nothing is learnt during trouble.
 */
#pragma once

#include <math.h>
#include <stdbool.h>

#include "common/clock.h"

#define USUAL_IMPROVES_IN MINUTE
#define USUAL_DECLINES_IN (18 * HOUR)

/* @usual is NAN at first. @observed is the level over that @span of time. */
static inline void usual_learn(double *usual, double observed, uint64_t span, bool improved)
{
	double share = (double)span / (double)(improved ? USUAL_IMPROVES_IN : USUAL_DECLINES_IN);

	*usual = isnan(*usual) ? observed : *usual + fmin(share, 0.5) * (observed - *usual);
}
