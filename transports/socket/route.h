/* What this host's routing table says of the way to another. */
#pragma once

#include "common/address.h"

/*
 * The MTU of the device by which packets leave, or that of their route if it was given a smaller
 * one. What the kernel has learnt from ICMP is left aside. 0 if they do not leave the host.
 */
unsigned int route_mtu(const union address *from, const union address *to);
