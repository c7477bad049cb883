/* Why a path's run broke off. Programs decide on the fields; the message is for people. */
#pragma once

#include "common/hostlist.h"
#include "common/shape.h"
#include "common/transport.h"

enum failure_kind {
	FAILURE_NONE,
	FAILURE_REPORTED, /* by a worker; it may only be the effect of the other end's failure */
	FAILURE_SILENT,   /* a worker died, froze or was closed */
	FAILURE_ABSENT,   /* the peer's daemon does not answer, or refuses */
	FAILURE_SETUP,    /* this host cannot provide a worker, CPUs or a namespace */
	FAILURE_STALL,    /* both ends run, and nothing arrives */
	FAILURE_KINDS
};

struct failure {
	enum failure_kind kind;
	enum role end;        /* ROLE_COUNT if it is not known to be at one end */
	char host[HOST_SIZE]; /* the peer that has that end; empty for this host */
	struct error error;   /* not in its JSON, nor is the next */
	bool unreachable;     /* of a peer that is absent: its host does not answer either */
};

DECLARE_SHAPE(failure);
