#include "host/ports/drops.h"

static uint64_t count(const struct port *port, enum port_counter counter)
{
	return port ? port->counters.value[counter] : 0;
}

struct drops drops_counted(const struct tally *receiver, const struct port *tx,
			   const struct port *rx)
{
	return (struct drops){ {
		[DROP_SOCKET] = receiver->count[COUNT_OVERFLOWED],
		[DROP_RING] = count(rx, PORT_OUT_OF_BUFFER) + receiver->count[COUNT_MISSED],
		[DROP_PORT] = count(rx, PORT_RX_DISCARDS) + count(rx, PORT_CRC_ERRORS) +
			      count(tx, PORT_TX_DISCARDS),
		[DROP_QDISC] = count(tx, PORT_QDISC_DROPS),
	} };
}

/* The socket's count is of our own messages alone, so it goes first. */
void drops_place(uint64_t *lost, struct drops *witnessed, struct drops *placed)
{
	for (enum drop_place place = 0; place < DROP_UNEXPLAINED; place++) {
		uint64_t explained = MIN(*lost, witnessed->at[place]);

		*lost -= explained;
		witnessed->at[place] -= explained;
		placed->at[place] += explained;
	}
}
