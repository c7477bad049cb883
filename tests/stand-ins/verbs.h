/*
 * A stand-in for libibverbs with InfiniBand adapters, to be preloaded. It refuses what the manual
 * refuses, and really moves each message between processes, one at a time on a queue pair. A packet
 * that reaches nobody uses up the retries at once.
 *
 * VERBS_STAND_IN names a sysfs. Its class/infiniband has the devices, whose ports have state, lid,
 * gids/0 and pkeys/0. Their counters of data and packets rise, if there are any. A device may also
 * have:
 *
 *   mtu (4096), reads (16), ece (0), vectors (4)   what it can do
 *   grh_required, iwarp                            if not 0
 *   inline_grain (1)   a length is rounded up to this before it is checked, as by bnxt_re
 *   dmabuf (0), peermem (1)   the ways in which it takes a GPU's memory
 *   data_direct        the path of its second PCIe function; this library is then also libmlx5
 *
 * "subnet" in that sysfs is the folder through which hosts reach each other: a socket LID.QPN for
 * each queue pair, sticky once it has received, and "log", with a line of JSON for each that has
 * been used and destroyed.
 */
#pragma once

#include <infiniband/verbs.h>
#include <sys/queue.h>

#include "common/util.h"

#define LARGEST_MESSAGE (128 * KIB)

struct region {
	struct ibv_mr mr;
	unsigned int access;
	char *reached; /* as the adapter does, also on a GPU */
	LIST_ENTRY(region) link;
};

struct completion {
	struct ibv_wc wc;
	char *scatter_to; /* see scatters */
	char bytes[32];
};

struct completion_queue {
	struct ibv_cq cq;
	int vector;
	bool armed;
	uint64_t head, tail;
	struct completion entry[];
};

struct request {
	struct ibv_send_wr wr; /* of a receive, only the identifier and the count of buffers */
	struct ibv_sge buffer;
};

struct work_queue {
	uint64_t head, tail;
	uint64_t retired; /* an unsignalled request keeps its place until a later one completes */
	unsigned int size;
	struct request *entry;
};

struct queue_pair {
	struct ibv_qp qp;
	struct ibv_qp_attr attr;
	int socket;
	uint16_t lid;
	bool waiting;  /* for the answer to the head of the send queue */
	bool scatters; /* as mlx5: a small message comes in its completion, for the CPU to copy */
	uint32_t ece, ece_wanted;
	uint64_t lowest, highest; /* of the addresses of its buffers */
	struct work_queue sends, receives;
	LIST_ENTRY(queue_pair) link;
};

/* verbs_device.c */
long device_fact(const struct ibv_context *context, const char *name, long otherwise);
long port_fact(const struct ibv_context *context, unsigned int port, const char *name);
void port_count(const struct queue_pair *pair, const char *counter, uint64_t rise);

/* NULL unless a region with that key has all of the range, and allows @access. */
char *region_reach(uint32_t key, uint64_t address, size_t length, unsigned int access);

/* verbs_wire.c. All that is shared with the adapter's thread is under one lock. */
extern const struct ibv_context_ops adapter_ops;
void adapter_lock(void);
void adapter_unlock(void);
int subnet_folder(void);
void pair_attach(struct queue_pair *pair);
void pair_detach(struct queue_pair *pair);
void pair_break(struct queue_pair *pair);
