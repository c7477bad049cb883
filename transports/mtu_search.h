/*
 * The search for the largest packet that a route carries. It is told of answers, and says what to
 * send next; its caller leaves a little time between one probe and the next.
 *
 * An MTU is a sharp edge, which loss of any other cause is not. So a size counts as too large only
 * when the size one byte below it, sent in turn with it, has come back many times.
 */
#pragma once

#include <stdbool.h>

#define SMALLEST_PROBE 128

/* Sizes are those of IP packets. */
struct mtu_search {
	unsigned int device;
	unsigned int passes; /* the largest that was answered, or SMALLEST_PROBE */
	unsigned int fails;  /* the smallest above it that was not; 0 for none */
	unsigned int last;   /* the size that was last sent */
	unsigned int sent, unanswered;
	unsigned int answers; /* of the size that passes */
};

struct mtu_search mtu_search_begin(unsigned int device);

/* The size to send now, or 0 if the search is over. */
unsigned int mtu_search_next(struct mtu_search *search);

/* However late. */
void mtu_search_answered(struct mtu_search *search, unsigned int size);

/* Whether @passes is certain. A search may end without that, as on a path that is down. */
bool mtu_search_found(const struct mtu_search *search);
