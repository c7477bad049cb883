/*
 * Probes: datagrams that ask for an echo and are none of the run's messages. UDP's go out on the
 * socket of a flow, since other ports may take another route. TCP's receiver opens a UDP port for
 * them, since TCP cannot send a packet of a chosen size, and would stall if it did and that were
 * lost.
 */
#pragma once

#include "transports/socket/sockets.h"

extern const struct probe_ops socket_probe_ops, flow_probe_ops;

/* For TCP's sender, if the receiver has a @port for probes. A failure only costs those. */
void probes_connect(const struct run *run, uint16_t port);

/* For TCP's receiver. Returns the port, or 0. */
uint16_t probes_listen(struct run *run);

/* For UDP's control thread: whether the smallest gets there and back on flow 0. This waits. */
bool probes_return(const struct run *run);

/* For UDP's sending threads. The first sends the probe that is wanted, if it is the lane's. */
void probes_attend(const struct lane *lane);
void probes_heard(const struct run *run, unsigned int flow, uint64_t length);
