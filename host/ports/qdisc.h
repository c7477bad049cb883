/* A netdev's queueing disciplines in words, without what varies by itself: handles and counts. */
#pragma once

#include "common/text.h"

/*
 * Appends "noqueue", "tbf rate 20Mbit burst 32.8 kB limit 1M" or "mq (8 x fq limit 10000)". Returns
 * false if they cannot be read, or the device has never been up. @ingress may be NULL, and gets the
 * kind of the qdisc that holds filters for what arrives, or "none".
 */
bool qdisc_describe(unsigned int index, struct text *egress, struct text *ingress);
