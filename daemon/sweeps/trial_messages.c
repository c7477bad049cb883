#include "daemon/sweeps/trial_messages.h"

/* clang-format off */
static SHAPE(ordered_path,
	FIELD(ordered_path, path), FIELD(ordered_path, transport), FIELD_JSON(ordered_path, settings));

static SHAPE(trial_order,
	FIELD(trial_order, party), FIELD(trial_order, warmup_ns), FIELD(trial_order, duration_ns),
	FIELD(trial_order, eager), FIELD(trial_order, opposed),
	FIELD_LIST(trial_order, paths, ordered_path));

SHAPE(trial_request,
	FIELD_POINTER(trial_request, order, trial_order), FIELD(trial_request, go),
	FIELD(trial_request, confirm));

SHAPE(trial_answer,
	FIELD(trial_answer, ready), FIELD(trial_answer, confirmed), FIELD(trial_answer, refusal),
	FIELD_LIST(trial_answer, trials, trial), FIELD_JSON(trial_answer, host));
/* clang-format on */
