/* Named network namespaces, as "ip netns" keeps them. */
#pragma once

#include "common/error.h"

#define NETNS_FOLDER "/run/netns"

/* Moves the calling thread. */
int netns_enter(const char *name, struct error *error);

/* Changes when the name is given to another namespace; 0 while it names none. */
uint64_t netns_identity(const char *name);

/* A descriptor of a sysfs that shows the caller's namespace, mounted nowhere. */
int netns_open_sysfs(struct error *error);
