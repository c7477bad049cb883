#include "host/ports/wire.h"

#include <math.h>
#include <string.h>

static enum port_counter bytes_counter(enum role role)
{
	return role == ROLE_TX ? PORT_TX_BYTES : PORT_RX_BYTES;
}

static double rise(const struct port_observation *end, enum port_counter counter)
{
	return end->before && end->after ? port_rise(end->before, end->after, counter, 1) : NAN;
}

double wire_bytes(const struct port_observation *end, enum role role)
{
	return rise(end, bytes_counter(role));
}

double wire_packets(const struct port_observation *end, enum role role)
{
	return rise(end, role == ROLE_TX ? PORT_TX_PACKETS : PORT_RX_PACKETS);
}

static bool has_phy(const struct port_observation *end, enum role role)
{
	return end->before && counters_have(&end->before->counters, bytes_counter(role));
}

/* Bytes, and not "any at all": background frames always move a phy counter a little. */
static enum wire judge_end(const struct port_observation *end, enum role role, double payload,
			   struct error *reason)
{
	const char *side = role == ROLE_TX ? "sender" : "receiver";
	double seen = wire_bytes(end, role);

	if (seen >= payload)
		return WIRE_CROSSED;
	if (end->local)
		error_format(reason, "The %s is on loopback.", side);
	else if (!end->before || !end->after)
		error_format(reason, "The %s's port could not be read.", side);
	else if (!has_phy(end, role))
		error_format(reason,
			     "%s has no phy counters, so whether the traffic crossed a wire "
			     "is unknown.",
			     port_title(end->before).text);
	else if (isnan(seen))
		error_format(reason, "The counters of %s were reset or lost meanwhile.",
			     port_title(end->before).text);
	else
		error_format(reason,
			     "The phy of %s %s %.0f bytes, and %.0f bytes of payload arrived%s.",
			     port_title(end->before).text, role == ROLE_TX ? "sent" : "received",
			     seen, payload, end->settled ? "" : ", but its counters may lag");
	return isnan(seen) || !end->settled ? WIRE_UNKNOWN : WIRE_NOT_CROSSED;
}

/* The physical functions in one slot have a port each. Socket Direct has a port in two slots. */
static bool are_two_ports_of_a_card(const struct port *a, const struct port *b)
{
	size_t slot = strcspn(a->pci, ".");

	return !strcmp(a->host, b->host) && !a->virtual_function && !b->virtual_function && slot &&
	       !strncmp(a->pci, b->pci, slot + 1);
}

/*
 * InfiniBand's data counters are a function's, and rise for what an adapter turns back inside. They
 * show a crossing only between ports that are known to be two. EFA does not say which card it is
 * on, so there it takes two hosts.
 */
static bool may_be_one_port(const struct port *a, const struct port *b)
{
	if (!a || !b || (!a->infiniband && !b->infiniband))
		return false;
	if (!strcmp(a->driver, EFA_DRIVER) && strcmp(a->host, b->host) != 0)
		return false;
	return (!*a->card || !*b->card || !strcmp(a->card, b->card)) &&
	       !are_two_ports_of_a_card(a, b);
}

enum wire wire_judge(const struct port_observation end[ROLE_COUNT], double payload_bytes,
		     struct error *reason)
{
	const struct port_observation *tx = &end[ROLE_TX], *rx = &end[ROLE_RX];
	enum wire worst = WIRE_CROSSED;

	*reason = (struct error){ 0 };
	if (tx->local && rx->local)
		return WIRE_LOCAL;
	if (!(payload_bytes > 0))
		return WIRE_UNKNOWN;
	/* Both would report the one port's counters, which someone else's traffic could fill. */
	if (has_phy(tx, ROLE_TX) && has_phy(rx, ROLE_RX) && port_is_same(tx->before, rx->before)) {
		error_format(reason,
			     "%s and %s are one physical port, so the traffic never left the host.",
			     port_title(tx->before).text, port_title(rx->before).text);
		return WIRE_NOT_CROSSED;
	}
	for_each_role(role) {
		struct error own;
		enum wire wire = judge_end(&end[role], role, payload_bytes, &own);

		if (wire > worst)
			*reason = own;
		worst = MAX(worst, wire);
	}
	if (worst != WIRE_CROSSED || !may_be_one_port(tx->before, rx->before))
		return worst;
	error_format(reason,
		     "%s and %s may be functions of one port, so whether the traffic crossed a "
		     "wire is unknown.",
		     port_title(tx->before).text, port_title(rx->before).text);
	return WIRE_UNKNOWN;
}
