#include "transports/sequence.h"

static struct gap *gap_at(struct sequence *sequence, unsigned int index)
{
	return &sequence->ring[(sequence->oldest + index) % sequence->room];
}

/* The index of the first gap that ends after @number. */
static unsigned int find_gap(struct sequence *sequence, uint64_t number)
{
	unsigned int low = 0, high = sequence->gaps;

	while (low < high) {
		unsigned int middle = (low + high) / 2;

		if (gap_at(sequence, middle)->end > number)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static void count_lost_below(struct sequence *sequence, uint64_t limit)
{
	uint64_t lost = 0;

	if (limit <= sequence->settled)
		return;
	for (unsigned int i = find_gap(sequence, sequence->settled); i < sequence->gaps; i++) {
		const struct gap *gap = gap_at(sequence, i);

		if (gap->first >= limit)
			break;
		lost += MIN(gap->end, limit) - MAX(gap->first, sequence->settled);
	}
	sequence->settled = limit;
	sequence->missing += lost;
	counter_add(&sequence->tally->count[COUNT_LOST], lost);
}

/* Keeps a slot free, so that an insertion never has to move the indexes. */
static void forget_oldest_if_full(struct sequence *sequence)
{
	if (sequence->gaps < sequence->room)
		return;
	sequence->forgotten = gap_at(sequence, 0)->end;
	count_lost_below(sequence, sequence->forgotten);
	sequence->oldest = (sequence->oldest + 1) % sequence->room;
	sequence->gaps--;
}

static void insert_gap(struct sequence *sequence, unsigned int index, struct gap gap)
{
	for (unsigned int i = sequence->gaps++; i > index; i--)
		*gap_at(sequence, i) = *gap_at(sequence, i - 1);
	*gap_at(sequence, index) = gap;
	forget_oldest_if_full(sequence);
}

static void remove_gap(struct sequence *sequence, unsigned int index)
{
	sequence->gaps--;
	for (unsigned int i = index; i < sequence->gaps; i++)
		*gap_at(sequence, i) = *gap_at(sequence, i + 1);
}

static void skip_to(struct sequence *sequence, uint64_t number)
{
	struct gap *last = sequence->gaps ? gap_at(sequence, sequence->gaps - 1) : NULL;

	if (number <= sequence->next)
		return;
	if (last && last->end == sequence->next)
		last->end = number;
	else
		insert_gap(sequence, sequence->gaps, (struct gap){ sequence->next, number });
	sequence->next = number;
}

/* Returns whether @number was missing. */
static bool fill_gap(struct sequence *sequence, uint64_t number)
{
	unsigned int index = find_gap(sequence, number);
	struct gap *gap = gap_at(sequence, index);
	struct gap above;

	if (index == sequence->gaps || number < gap->first)
		return false;
	above = (struct gap){ number + 1, gap->end };
	if (number > gap->first) {
		gap->end = number;
		if (above.first < above.end)
			insert_gap(sequence, index + 1, above);
	} else if (above.first < above.end) {
		*gap = above;
	} else {
		remove_gap(sequence, index);
	}
	return true;
}

static enum count classify_straggler(struct sequence *sequence, uint64_t number)
{
	bool settled = number < sequence->settled;

	/* Down there nothing is known, except that no more can be late than were lost. */
	if (number < sequence->forgotten)
		return sequence->missing ? COUNT_LATE : COUNT_DUPLICATE;
	if (!fill_gap(sequence, number))
		return COUNT_DUPLICATE;
	return settled ? COUNT_LATE : COUNT_REORDERED;
}

uint64_t sequence_accept_out_of_order(struct sequence *sequence, uint64_t first, uint64_t count)
{
	uint64_t fresh = 0;

	for (; count && first < sequence->next; first++, count--) {
		enum count kind = classify_straggler(sequence, first);

		counter_add(&sequence->tally->count[kind], 1);
		sequence->missing -= kind == COUNT_LATE && sequence->missing;
		fresh += kind != COUNT_DUPLICATE;
	}
	skip_to(sequence, first);
	sequence->next += count;
	return fresh + count;
}

void sequence_settle(struct sequence *sequence, uint64_t limit)
{
	skip_to(sequence, limit);
	count_lost_below(sequence, limit);
}
