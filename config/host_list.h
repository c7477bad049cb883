/* Hosts that the config file does not list itself: hosts_file and hosts_dns. */
#pragma once

#include "config/config.h"

struct host_list {
	struct names hosts;
	bool open_ended; /* no line break follows the last host of the file */
};

/* "hosts_file" or "hosts_dns". */
const char *host_origin_key(const struct host_origin *origin);

/* May block. A list without hosts is a failure. Free the hosts whatever the outcome. */
int host_list_read(const struct host_origin *origin, struct host_list *list, struct error *error);

/* Decides when what was read takes the place of the last list. Starts zeroed. */
struct host_lists {
	struct host_list taken, offered;
	uint64_t offered_since;
};

/* May take over the hosts of @list. True if @taken has changed. Sets @error if it is refused. */
bool host_lists_offer(struct host_lists *lists, struct host_list *list, uint64_t now,
		      struct error *error);
void host_lists_note_failure(struct host_lists *lists);
void host_lists_free(struct host_lists *lists);
