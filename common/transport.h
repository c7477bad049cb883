/* The list of transports, and what the daemon needs to know of each without linking it. */
#pragma once

#include "common/error.h"

enum transport { TRANSPORT_TCP, TRANSPORT_UDP, TRANSPORT_RDMA, TRANSPORT_DPDK, TRANSPORT_COUNT };

#define TRANSPORT_BIT(transport) (1U << (transport))
#define ALL_TRANSPORTS (TRANSPORT_BIT(TRANSPORT_COUNT) - 1)

struct transport_facts {
	const char *name;
	const char *program;   /* its worker */
	uint64_t capabilities; /* bits of those that the worker keeps, if the daemon has them */
	uint64_t default_size;
	uint64_t max_size;
	bool reliable;  /* it retransmits: a missing message is delayed, never lost */
	bool divisible; /* a message is sent, and counted, in pieces */
};

extern const struct transport_facts transports[TRANSPORT_COUNT];

int transport_parse(const char *name, enum transport *transport, struct error *error);

/* The two ends of a path. */
enum role { ROLE_TX, ROLE_RX, ROLE_COUNT };

#define for_each_role(each) for (enum role each = ROLE_TX; (each) < ROLE_COUNT; (each)++)

static inline const char *role_name(enum role role)
{
	return role == ROLE_TX ? "tx" : "rx";
}

static inline enum role role_opposite(enum role role)
{
	return role == ROLE_TX ? ROLE_RX : ROLE_TX;
}
