/* Takes what each warm path counts to its detectors and its series, and reports what they find. */
#pragma once

#include "daemon/paths/paths.h"
#include "daemon/watch/incidents.h"
#include "daemon/watch/recorder.h"

struct path_watch {
	struct path_watcher watcher;
	struct paths *paths;
	struct incidents *incidents;
	struct recorder *recorder;
};

/* Before any path is made. */
void path_watch_start(struct path_watch *watch, struct paths *paths, struct incidents *incidents,
		      struct recorder *recorder);

/* Before the paths are freed. What is open stays so, for the next daemon. */
void path_watch_stop(struct path_watch *watch);

/* Gives a fault that the fleet has found to those of the path's incidents that it explains. */
void path_watch_set_fault(struct path *path, const struct fault *fault);

/* Over the last minute; NAN if nothing was counted. */
double path_watch_minute_loss(const struct path *path);
double path_watch_minute_retransmits(const struct path *path);
