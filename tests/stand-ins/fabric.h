/*
 * Preloaded, this offers libfabric's tcp provider on loopback as cxi or efa, and demands the
 * strictest of what their manuals allow. A call that breaks a rule aborts. FABRIC_STAND_IN holds
 * its options, as "name=value ...":
 *
 *   provider     cxi, whose regions are bound to endpoints, or efa, which has no descriptor
 *   device       its one device, on the bus 0000:41:00.0
 *   hmem         it takes the memory of the stand-in for CUDA
 *   no_service   no domain can be opened
 *   fail_after   so many completions, and then one in the error queue
 *   counters     a folder of EFA's hw_counters, which rise when an endpoint is closed
 *
 * Both need registered buffers and 64 bytes of context, choose 64-bit keys, have small queues,
 * refuse posts until they are polled, and keep no order of messages or completions.
 */
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include "common/util.h"

#define QUEUE_SIZE 48
#define INJECT_SIZE 32
#define LARGEST_MESSAGE MIB

/* Ours has the region's address, from which the other end makes the offset that tcp wants. */
#define KEY_MARK (UINT64_C(1) << 63)
#define REAL_KEY 1

enum verb { VERB_NONE, VERB_INJECT, VERB_SEND, VERB_WRITE, VERB_READ };

struct post {
	enum verb verb;
	struct iovec buffer;
	char copy[INJECT_SIZE];
	fi_addr_t address;
	uint64_t tag, offset, flags;
	void *context;
};

/* A domain, and its one of each object. */
struct domain {
	struct fid_domain *domain;
	struct fid_cq *queue;
	struct fid_ep *endpoint;
	struct fid_mr region, *real_region;
	char *base, *reached; /* as the caller knows the region, and as the CPU reaches it */
	size_t length;
	uint64_t access;
	bool enabled, bound, usable;

	bool busy;     /* a thread is in a call */
	bool refusing; /* until the next poll */
	bool unrung;   /* the last post had FI_MORE */
	unsigned int posts, polls_while_held, transfers, receives;
	uint64_t completions, sent, received;
	struct post held; /* so that the next overtakes it */
};

/* The stand-in for CUDA has functions of the same names. */
#pragma GCC visibility push(hidden)

/* NULL if it is not given. Lives until the thread's next call. */
const char *option(const char *name);
bool is_cxi(void);
_Noreturn void misuse(const char *format, ...) printf_like(1, 2);

/* The one that has @object, which may be any of its own. */
struct domain *domain_of(const void *object);

/* fabric_data.c: these take over the object's data path. */
void wrap_endpoint(struct fid_ep *endpoint);
void wrap_queue(struct fid_cq *queue);

#pragma GCC visibility pop
