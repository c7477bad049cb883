/* A worker that a peer runs for us, under a lease. It is asked, and answers, as a child does. */
#pragma once

#include "common/peer_protocol.h"
#include "common/tally.h"
#include "daemon/loop/child.h"

struct remote;

/* Each answer brings the worker's counts, which are copied to @board. The first step is locate. */
struct remote *remote_start(const char *peer, struct scoreboard *board,
			    struct child_listener *listener, struct error *error);

/* Takes over @request. Steps are taken one after the other. */
void remote_ask(struct remote *remote, enum op op, json_object *request);

const char *remote_lease(const struct remote *remote);

/* What the peer said last: whether it wants warm traffic to rest, and when it counted. */
enum rest remote_rest(const struct remote *remote);
uint64_t remote_clock(const struct remote *remote);

/* Once it has answered: see struct transport_facts. */
unsigned int remote_revision(const struct remote *remote);

/* After FAILURE_ABSENT: whether not even its host answered. */
bool remote_is_unreachable(const struct remote *remote);

/* Takes NULL. */
void remote_end(struct remote *remote);
