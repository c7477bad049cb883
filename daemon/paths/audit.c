#include "daemon/paths/audit.h"

#include <math.h>

#include "common/clock.h"

#define SHORTEST_WINDOW (2 * SECOND)

/* The share of the payload that the phy must account for, given that rates are not quite even. */
#define COVER 0.8

/* A message counts as lost up to this long after the counter that explains it has risen. */
#define LOSS_DELAY (3 * SECOND)

void audit_init(struct audit *audit)
{
	*audit = (struct audit){ .wire = WIRE_UNKNOWN, .rdma_counted = NAN };
}

void audit_doubt(struct audit *audit)
{
	audit->wire = WIRE_UNKNOWN;
	audit->reason.message[0] = '\0';
	audit->opened = 0;
}

void audit_free(struct audit *audit)
{
	free(audit->first);
}

static uint64_t lag_of(const struct port *port)
{
	if (!port || !counters_have(&port->counters, PORT_RX_BYTES))
		return 0;
	return wire_counter_lag(port);
}

/* How far the ports' counts may be behind ours. */
static uint64_t skew_of(const struct audit_input *input)
{
	return input->port_interval +
	       MAX(lag_of(input->port[ROLE_TX]), lag_of(input->port[ROLE_RX]));
}

static void open_window(struct audit *audit, const struct audit_input *input)
{
	audit->opened = input->now;
	audit->bytes = input->received->count[COUNT_BYTES];
	if (!audit->first && (input->port[ROLE_TX] || input->port[ROLE_RX]))
		audit->first = must_calloc(ROLE_COUNT, sizeof(*audit->first));
	for_each_role(role)
		if (audit->first)
			audit->first[role] =
				input->port[role] ? *input->port[role] : (struct port){ 0 };
}

static void check_wire(struct audit *audit, const struct audit_input *input)
{
	double span = (double)(input->now - audit->opened), skew = (double)skew_of(input);
	double payload = (double)(input->received->count[COUNT_BYTES] - audit->bytes);
	struct sighting end[ROLE_COUNT];

	if (!input->warm) {
		audit->opened = 0;
		return;
	}
	if (!audit->opened) {
		open_window(audit, input);
		return;
	}
	if (span < fmax(SHORTEST_WINDOW, 3 * skew) || payload == 0)
		return;
	for_each_role(role) {
		bool known = audit->first && audit->first[role].time;

		end[role] =
			(struct sighting){ input->local[role], known ? &audit->first[role] : NULL,
					   input->port[role], true };
	}
	audit->wire = wire_judge(end, COVER * payload * (1 - skew / span), &audit->reason);
	open_window(audit, input);
}

/* A port's whole history is not news. Others' drops must not explain a loss long after, either. */
static void hear_witnesses(struct audit *audit, const struct audit_input *input)
{
	struct drops counted =
		drops_counted(input->received, input->port[ROLE_TX], input->port[ROLE_RX]);
	bool same_ports = true;

	for_each_role(role) {
		same_ports &= audit->had_port[role] == (input->port[role] != NULL);
		audit->had_port[role] = input->port[role];
	}
	for (enum drop_place place = 0; place < DROP_UNEXPLAINED; place++) {
		if (counted.at[place] > audit->counted.at[place] &&
		    (same_ports || place == DROP_SOCKET)) {
			audit->witnessed.at[place] += counted.at[place] - audit->counted.at[place];
			audit->witnessed_at[place] = input->now;
		}
		if (input->now - audit->witnessed_at[place] > LOSS_DELAY)
			audit->witnessed.at[place] = 0;
	}
	audit->counted = counted;
}

static void place_losses(struct audit *audit, const struct audit_input *input)
{
	uint64_t lost = input->received->count[COUNT_LOST];

	hear_witnesses(audit, input);
	if (!audit->unplaced)
		audit->unplaced_since = input->now;
	audit->unplaced += lost - audit->lost;
	audit->lost = lost;
	drops_place(&audit->unplaced, &audit->witnessed, &audit->placed);
	if (input->now - audit->unplaced_since > skew_of(input)) {
		audit->placed.at[DROP_UNEXPLAINED] += audit->unplaced;
		audit->unplaced = 0;
	}
}

static void count_retransmits(struct audit *audit, const struct audit_input *input)
{
	double counted = input->rdma && input->warm
				 ? rdma_trouble_rise(NULL, input->rdma, RDMA_RETRANSMITS)
				 : NAN;

	if (counted > audit->rdma_counted)
		audit->rdma_retransmits += (uint64_t)(counted - audit->rdma_counted);
	audit->rdma_counted = counted;
}

void audit_update(struct audit *audit, const struct audit_input *input)
{
	check_wire(audit, input);
	place_losses(audit, input);
	count_retransmits(audit, input);
}
