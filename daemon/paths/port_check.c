#include "daemon/paths/port_check.h"

#include <math.h>

#include "common/clock.h"

#define SHORTEST_WINDOW (2 * SECOND)

/* The share of the payload that the phy must account for, given that rates are not quite even. */
#define COVER 0.8

/* A message counts as lost up to this long after the counter that explains it has risen. */
#define LOSS_DELAY (3 * SECOND)

void port_check_init(struct port_check *check)
{
	*check = (struct port_check){ .wire = WIRE_UNKNOWN, .rdma_counted = NAN };
}

void port_check_invalidate(struct port_check *check)
{
	check->wire = WIRE_UNKNOWN;
	check->reason.message[0] = '\0';
	check->opened = 0;
}

void port_check_free(struct port_check *check)
{
	free(check->first);
}

static uint64_t lag_of(const struct port *port)
{
	if (!port || !counters_have(&port->counters, PORT_RX_BYTES))
		return 0;
	return wire_counter_lag(port);
}

/* How far the ports' counts may be behind ours. */
static uint64_t skew_of(const struct port_check_input *input)
{
	return input->port_interval +
	       MAX(lag_of(input->port[ROLE_TX]), lag_of(input->port[ROLE_RX]));
}

static void open_window(struct port_check *check, const struct port_check_input *input)
{
	check->opened = input->now;
	check->bytes = input->received->count[COUNT_BYTES];
	if (!check->first && (input->port[ROLE_TX] || input->port[ROLE_RX]))
		check->first = must_calloc(ROLE_COUNT, sizeof(*check->first));
	for_each_role(role)
		if (check->first)
			check->first[role] =
				input->port[role] ? *input->port[role] : (struct port){ 0 };
}

static void check_wire(struct port_check *check, const struct port_check_input *input)
{
	double span = (double)(input->now - check->opened), skew = (double)skew_of(input);
	double payload = (double)(input->received->count[COUNT_BYTES] - check->bytes);
	struct port_observation end[ROLE_COUNT];

	if (!input->warm) {
		check->opened = 0;
		return;
	}
	if (!check->opened) {
		open_window(check, input);
		return;
	}
	if (span < fmax(SHORTEST_WINDOW, 3 * skew) || payload == 0)
		return;
	for_each_role(role) {
		bool known = check->first && check->first[role].time;

		end[role] = (struct port_observation){ input->local[role],
						       known ? &check->first[role] : NULL,
						       input->port[role], true };
	}
	check->wire = wire_judge(end, COVER * payload * (1 - skew / span), &check->reason);
	open_window(check, input);
}

/* A port's whole history is not news. Others' drops must not explain a loss long after, either. */
static void count_drops(struct port_check *check, const struct port_check_input *input)
{
	struct drops counted =
		drops_counted(input->received, input->port[ROLE_TX], input->port[ROLE_RX]);
	bool same_ports = true;

	for_each_role(role) {
		same_ports &= check->had_port[role] == (input->port[role] != NULL);
		check->had_port[role] = input->port[role];
	}
	for (enum drop_place place = 0; place < DROP_UNEXPLAINED; place++) {
		if (counted.at[place] > check->counted.at[place] &&
		    (same_ports || place == DROP_SOCKET)) {
			check->unmatched.at[place] += counted.at[place] - check->counted.at[place];
			check->unmatched_at[place] = input->now;
		}
		if (input->now - check->unmatched_at[place] > LOSS_DELAY)
			check->unmatched.at[place] = 0;
	}
	check->counted = counted;
}

static void place_losses(struct port_check *check, const struct port_check_input *input)
{
	uint64_t lost = input->received->count[COUNT_LOST];

	count_drops(check, input);
	if (!check->unplaced)
		check->unplaced_since = input->now;
	check->unplaced += lost - check->lost;
	check->lost = lost;
	drops_place(&check->unplaced, &check->unmatched, &check->placed);
	if (input->now - check->unplaced_since > skew_of(input)) {
		check->placed.at[DROP_UNEXPLAINED] += check->unplaced;
		check->unplaced = 0;
	}
}

static void count_retransmits(struct port_check *check, const struct port_check_input *input)
{
	double counted = input->rdma && input->warm
				 ? rdma_trouble_rise(NULL, input->rdma, RDMA_RETRANSMITS)
				 : NAN;

	if (counted > check->rdma_counted)
		check->rdma_retransmits += (uint64_t)(counted - check->rdma_counted);
	check->rdma_counted = counted;
	check->has_rdma_retransmits |= !isnan(counted);
}

void port_check_update(struct port_check *check, const struct port_check_input *input)
{
	check_wire(check, input);
	place_losses(check, input);
	count_retransmits(check, input);
}
