/* What one host knows of its flows and their routes: all that localising a fault needs of it. */
#pragma once

#include "common/shape.h"

/* Counts cover at most this many seconds, up to now. */
#define EVIDENCE_SECONDS 60

/*
 * One flow that has had trouble, or all the sound ones that share a route. Ages are seconds before
 * the evidence was taken, so no two clocks are compared.
 */
struct flow_evidence {
	/*
	 * The address of each switch on the way, as it answers, or "*" if it does not. Empty if the
	 * route is unknown, or has none.
	 */
	struct names hops;
	bool reached; /* the last hop is the last before the receiver */
	unsigned int flows;
	double seconds; /* that the counts cover, all of them on this route */

	/* Packets, one way. Those that a reliable transport sent again count as lost. */
	double sent, lost;
	bool dead;                  /* nothing arrived at the time of its latest loss */
	unsigned int lossy_seconds; /* in which any were lost; 0 if that is not known */
	double loss_began_ago,
		loss_seen_ago; /* NAN without loss. It may have begun before the counts */

	/* Those whose way out is known to have been quick, or slow; and the mean excess of the
	 * slow. */
	unsigned int echoes, slow;
	double delay_seconds;
	double delay_began_ago, delay_seen_ago;
};

/* Of a warm path that has a peer. */
struct path_evidence {
	char *path, *peer;
	char *device, *address, *peer_device, *peer_address;
	/* What a host is known to have done by itself, such as to overflow a socket. Not in @flows.
	 */
	enum path_culprit { CULPRIT_NONE, CULPRIT_SENDER, CULPRIT_RECEIVER } loses, delays;
	double culprit_value, culprit_began_ago;
	/* NAN unless the path is down for want of its peer's daemon. */
	double peer_absent_ago;
	bool acknowledged; /* so that a flow also dies with its way back, which is another route */
	bool link_down;    /* at the sender's port */
	double outage_ago; /* NAN unless the path is down, for whatever cause */
	LIST_OF(struct flow_evidence) flows;
};

struct host_evidence {
	char *host;
	bool up;          /* its daemon has answered; if not, it has no paths here */
	bool unreachable; /* not even to be refused. Whoever has asked sets this */
	LIST_OF(struct path_evidence) paths;
};

DECLARE_SHAPE(host_evidence);

typedef LIST_OF(struct host_evidence) fleet_evidence;
