/* The daemon as it is now: the body of /api/v1/status. */
#pragma once

#include "client/status.h"
#include "daemon/daemon.h"

json_object *status_to_json(const struct daemon *daemon);
void status_list_pauses(pause_list *list, const struct pauses *pauses);
