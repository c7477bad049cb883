/* Messages that live on the GPU, for a transport that can only send from the host. */
#pragma once

#include "transports/burst.h"

/* Starts zeroed. */
struct source {
	struct pool device, host;
	size_t size;
	size_t ahead; /* bytes that were fetched and have not been sent */
};

/* Sets lane->staged. */
int source_open(struct source *source, struct lane *lane, struct error *error);
void source_close(struct source *source);

/* Every byte that is sent is copied from the GPU first, and once. */
int source_fetch(struct source *source, const struct burst *burst, struct error *error);

static inline void source_spend(struct source *source, size_t sent)
{
	source->ahead -= MIN(source->ahead, sent);
}
