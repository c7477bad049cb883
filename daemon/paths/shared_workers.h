/* Workers that each run many ends, of one program in one network namespace. */
#pragma once

#include "daemon/loop/child.h"

/* As child_start(), but in a worker that has room; it starts one if there is none. */
struct child *shared_worker_join(const char *program, const char *netns, void **board, size_t size,
				 struct child_listener *listener, struct error *error);

/* As child_end(). A worker ends with its last end. */
void shared_worker_leave(struct child *end);
