/*
 * What is usual for each path and port. It outlasts the daemon, or a fault would become usual at
 * the next restart. It is loaded and saved with the incidents.
 */
#pragma once

#include "daemon/watch/incidents.h"

/* Of any struct with a shape. Returns false, and leaves @to alone, if nothing is known. */
#define levels_get(incidents, subject, owner, to)                                                  \
	levels_get_shaped(incidents, subject, &owner##_shape, POINTER_TO(owner, to))
bool levels_get_shaped(const struct incidents *incidents, const struct subject *subject,
		       const struct shape *shape, void *to);

/* Each call costs a write, so make it when a level is first known and then every few minutes. */
#define levels_put(incidents, subject, owner, from)                                                \
	levels_put_shaped(incidents, subject, &owner##_shape, POINTER_TO(owner, from))
void levels_put_shaped(struct incidents *incidents, const struct subject *subject,
		       const struct shape *shape, const void *from);

/* One that an earlier daemon stored. It has seen more than this one, so it has precedence. */
void levels_adopt(struct incidents *incidents, const char *key, const char *json);
