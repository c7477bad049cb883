/* Lists of hosts as Slurm writes them: "login,node[001-256]", "rack[1-2]n[1,3]". */
#pragma once

#include "common/file.h"

#define MAX_HOSTS 65536

/* Room for a host's name, or for the URL that stands for it. */
#define HOST_SIZE 128

/* Appends to @hosts, in the order written. A host that comes twice is refused. */
int hostlist_expand(const char *text, struct names *hosts, struct error *error);

int host_check(const char *name, struct error *error);
