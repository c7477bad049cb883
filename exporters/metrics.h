/* The body of /metrics. It reads what has been counted already, and measures nothing. */
#pragma once

#include "daemon/daemon.h"
#include "exporters/exposition.h"

void metrics_write(const struct daemon *daemon, bool openmetrics, struct text *result);

/* Its parts. */
void expose_fleet(struct exposition *out, const struct daemon *daemon);
void expose_gpu(struct exposition *out, const struct path *path, const struct path_totals *totals);
void expose_incidents(struct exposition *out, const struct incidents *incidents);
void expose_sweeps(struct exposition *out, const struct daemon *daemon);
