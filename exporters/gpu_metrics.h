/* The metrics of a path's GPU. The label "path" must be set. */
#pragma once

#include "daemon/paths/path.h"
#include "exporters/exposition.h"

void expose_gpu(struct exposition *out, const struct path *path, const struct path_totals *totals);
