/* Gives the recorder the readings of the host's ports and pinned cores. */
#pragma once

#include "daemon/monitor/monitor.h"
#include "daemon/watch/recorder.h"

struct host_recorder;

struct host_recorder *host_recorder_start(struct recorder *recorder, const struct monitor *monitor);
void host_recorder_free(struct host_recorder *host);
