/* A Clos fabric with faults, and the evidence that its hosts would give. */
#pragma once

#include "fabric/localise.h"

enum answers { FROM_INTERFACE, FROM_LOOPBACK, SILENT };
enum switch_tier { LEAVES, SPINES, CORES, SWITCH_TIERS };

/* Nodes are numbered: hosts, leaves, spines, cores. A host is "h" and its number. */
#define ANY_NODE (-1)

struct made_fault {
	int from, to; /* a directed link; with @to ANY_NODE, all that passes @from */
	double loss, delay;
	double began_ago, ended_ago;
};

struct simulated_fabric {
	int pods, leaves, spines; /* the last two in each pod */
	int cores;                /* above each spine of a pod; 0 for two tiers */
	int hosts;                /* on each leaf */
	int parallel;             /* further links beside each between switches, which are sound */
	enum answers answers[SWITCH_TIERS];

	unsigned int peers, flows;
	double packets, echoes; /* of a path, each second */
	double background;      /* loss, everywhere */
	double bursts;          /* the share of flows that lose 30 packets at once */
	double no_way_back; /* the share of flows that die of the first fault, off their route */
	double untraced;    /* the share of flows whose route is not known yet */
	bool traces_loss_at_once;

	struct made_fault faults[4];
	size_t fault_count;
	unsigned short random[3];
};

/* 4 leaves, 4 spines and 8 hosts, with spread:3 and 64 flows of 4 packets a second. */
struct simulated_fabric simulated_lab(unsigned int seed);

int fabric_host_count(const struct simulated_fabric *fabric);
int fabric_switch(const struct simulated_fabric *fabric, enum switch_tier tier, int index);

/* Of a minute. */
fleet_evidence fabric_evidence(struct simulated_fabric *fabric);

bool place_is_of(const struct simulated_fabric *fabric, const struct fault_place *place,
		 const struct made_fault *fault);
