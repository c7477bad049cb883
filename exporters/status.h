/* The daemon as it is now: the body of /api/v1/status. */
#pragma once

#include "daemon/daemon.h"

json_object *status_to_json(const struct daemon *daemon);
