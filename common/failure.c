#include "common/failure.h"

static const char *const kind_names[FAILURE_KINDS] = {
	[FAILURE_REPORTED] = "worker_error",
	[FAILURE_SILENT] = "worker_lost",
	[FAILURE_ABSENT] = "peer_unavailable",
	[FAILURE_SETUP] = "setup",
	[FAILURE_STALL] = "stall",
};

SHAPE(failure, FIELD_ENUM(failure, kind, kind_names),
      FIELD_ENUM(failure, end, role_names, OTHERWISE(ROLE_COUNT)), FIELD(failure, host));
