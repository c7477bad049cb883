/* The body of /metrics. It reads what has been counted already, and measures nothing. */
#pragma once

#include "daemon/daemon.h"

void metrics_write(const struct daemon *daemon, bool openmetrics, struct text *result);
