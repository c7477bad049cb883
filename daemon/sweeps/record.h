/* Makes a trial of its evidence: the counts, the measures and the judge's findings. */
#pragma once

#include "daemon/sweeps/evidence.h"

struct trial record_trial(const struct evidence *evidence);
