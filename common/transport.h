/* The list of transports, and what the daemon needs to know of each without linking it. */
#pragma once

#include "common/error.h"

enum transport {
	TRANSPORT_TCP,
	TRANSPORT_UDP,
	TRANSPORT_RDMA,
	TRANSPORT_DPDK,
	TRANSPORT_OFI,
	TRANSPORT_COUNT
};

#define TRANSPORT_BIT(transport) (1U << (transport))
#define ALL_TRANSPORTS (TRANSPORT_BIT(TRANSPORT_COUNT) - 1)

/* Brought devices by name, a paced depth that follows the rate, and a page of small buffers. */
#define RDMA_REVISION_1 1

struct transport_facts {
	const char *name;
	const char *program;   /* its worker */
	uint64_t capabilities; /* bits of those that the worker keeps, if the daemon has them */
	uint64_t default_size;
	uint64_t max_size;
	/* Of what its two ends must do alike. Between peers a run takes the lower of theirs. */
	unsigned int revision;
	bool reliable;      /* it retransmits: a missing message is delayed, never lost */
	bool divisible;     /* a message is sent, and counted, in pieces */
	bool sized_by_mtu;  /* a message is a datagram, best as large as one frame holds */
	bool uses_rdma;     /* through an RDMA device, which alone counts the retransmits */
	bool has_depth;     /* a flow has so many messages in flight; see common/depth.h */
	bool kernel_routed; /* so two ends in one namespace never reach a wire */
	/* Its worker can run many ends, and each lane sleeps on one descriptor throughout. */
	bool shares_workers;
	/*
	 * The worker drives the device, and reads its counters. It keeps the device for as long as
	 * it lives, and a PCI device has one such owner.
	 */
	bool owns_device;
	bool uses_eal; /* devices are named to DPDK's EAL, which starts once; see config/dpdk.h */
	/* A library's provider carries it, and chooses its ports. The worker lists them: --list. */
	bool has_providers;
};

extern const struct transport_facts transports[TRANSPORT_COUNT];

int transport_parse(const char *name, enum transport *transport, struct error *error);

/* The two ends of a path. */
enum role { ROLE_TX, ROLE_RX, ROLE_COUNT };

#define for_each_role(each) for (enum role each = ROLE_TX; (each) < ROLE_COUNT; (each)++)

static const char *const role_names[ROLE_COUNT] = { [ROLE_TX] = "tx", [ROLE_RX] = "rx" };

static inline const char *role_name(enum role role)
{
	return role == ROLE_TX ? "tx" : "rx";
}

static inline enum role role_opposite(enum role role)
{
	return role == ROLE_TX ? ROLE_RX : ROLE_TX;
}
