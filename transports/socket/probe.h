/*
 * Probes: datagrams that ask for an echo and are none of the run's messages. UDP's go to the port
 * of the messages. TCP's receiver opens a UDP port for them, since TCP cannot send a packet of a
 * chosen size, and would stall if it did and that were lost.
 */
#pragma once

#include "transports/socket/sockets.h"

extern const struct probe_ops socket_probe_ops;

/* For the sender's connect, if the receiver has a @port for probes. A failure only costs those. */
void probes_connect(const struct run *run, uint16_t port);

/* For TCP's receiver. Returns the port, or 0. */
uint16_t probes_listen(struct run *run);

/* Whether the smallest gets to UDP's receiver and back. This waits. */
bool probes_return(const struct run *run);
