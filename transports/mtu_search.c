#include "transports/mtu_search.h"

/* Chance favours one of two sizes so many times running once in 16 million, whatever the loss. */
#define ANSWERS_FOR_AN_EDGE 24

#define TRIES_AT_FULL_SIZE 3
#define MOST_UNANSWERED 40
#define MOST_PROBES 400

struct mtu_search mtu_search_begin(unsigned int device)
{
	return (struct mtu_search){ .device = device, .passes = SMALLEST_PROBE };
}

bool mtu_search_found(const struct mtu_search *search)
{
	return search->passes == search->device ||
	       (search->fails == search->passes + 1 && search->answers >= ANSWERS_FOR_AN_EDGE);
}

static unsigned int choose_size(const struct mtu_search *search)
{
	if (!search->fails || search->sent < TRIES_AT_FULL_SIZE)
		return search->device;
	if (search->fails > search->passes + 1)
		return (search->passes + search->fails) / 2;
	/* The two take turns in an order that has no period, since some loss has one. */
	return search->passes + (unsigned int)__builtin_parity(search->sent);
}

unsigned int mtu_search_next(struct mtu_search *search)
{
	if (mtu_search_found(search) || search->unanswered == MOST_UNANSWERED ||
	    search->sent == MOST_PROBES)
		return 0;
	if (search->last > search->passes)
		search->fails = search->last;
	search->last = choose_size(search);
	search->sent++;
	search->unanswered++;
	return search->last;
}

void mtu_search_answered(struct mtu_search *search, unsigned int size)
{
	if (size > search->device)
		return;
	search->unanswered = 0;
	search->answers += size == search->passes;
	if (size <= search->passes)
		return;
	search->passes = size;
	search->answers = 0;
	/* That one was only lost, or late. */
	if (size >= search->fails)
		search->fails = search->last = 0;
}
