/* One instance of libmicrohttpd on the event loop. It is fed its connections, and has one
 * certificate for life. */
#pragma once

#include <microhttpd.h>
#include <sys/queue.h>

#include "common/error.h"
#include "common/text.h"
#include "daemon/loop/loop.h"

struct engine {
	/* Set by the caller. The first is called with the engine. */
	MHD_AccessHandlerCallback on_request;
	MHD_RequestCompletedCallback on_completed;
	void *owner;

	struct text certificate, key; /* empty without TLS */
	struct MHD_Daemon *library;
	struct watch watch;
	struct timer timer;
	bool retired; /* it gets no more connections */
	LIST_ENTRY(engine) link;
};

int engine_start(struct engine *engine, struct error *error);
void engine_run(struct engine *engine);
void engine_run_soon(struct engine *engine);
bool engine_is_idle(const struct engine *engine);

/* No connection may be suspended. Frees @engine. */
void engine_free(struct engine *engine);
