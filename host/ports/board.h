/*
 * What a probe and the daemon share. The probe writes it only between a request and its reply, and
 * the daemon reads it only after that.
 */
#pragma once

#include "host/ports/module.h"
#include "host/ports/rdma.h"

#define PROBE_PROGRAM "warmwire-probe"
#define MAX_READINGS 512

/* Where a probe in another network namespace finds that namespace's sysfs. */
#define PROBE_SYSFS_FD 5

/* Settings are never on the board: the reply has them. */
enum reading_kind { READING_PORT, READING_MODULE, READING_RDMA, READING_SETTINGS };

struct reading {
	enum reading_kind kind;
	char name[PORT_NAME_SIZE]; /* "eth0", or "mlx5_0/1" */
	bool tried;                /* for this request; if not, the rest means nothing */
	bool deferred;             /* not tried, to spare a trial: the last reading stands */
	bool usable;               /* the record is good, if perhaps not whole */
	struct error error;        /* empty if all went well */
	union {
		struct port port;
		struct module module;
		struct rdma_port rdma;
	};
};

struct probe_board {
	unsigned int count;
	struct reading reading[MAX_READINGS];
};
