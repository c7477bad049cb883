#include "tests/unit/unit.h"
#include "transports/sequence.h"

static struct tally tally;
static struct sequence tracker;
static struct gap ring[SEQUENCE_GAPS];

static void start_at(uint64_t first)
{
	tally = (struct tally){ 0 };
	tracker = (struct sequence){ .tally = &tally,
				     .next = first,
				     .settled = first,
				     .room = SEQUENCE_GAPS,
				     .ring = ring };
}

static void expect(uint64_t lost, uint64_t late, uint64_t reordered, uint64_t duplicate)
{
	assert_int_equal(tally.count[COUNT_LOST], lost);
	assert_int_equal(tally.count[COUNT_LATE], late);
	assert_int_equal(tracker.missing, lost - late);
	assert_int_equal(tally.count[COUNT_REORDERED], reordered);
	assert_int_equal(tally.count[COUNT_DUPLICATE], duplicate);
}

TEST(arrivals_are_sorted_alike_at_any_magnitude)
{
	static const uint64_t bases[] = { 0, (UINT64_C(1) << 31) - 5, (UINT64_C(1) << 32) - 5,
					  UINT64_MAX - 30 };

	for (size_t i = 0; i < ARRAY_SIZE(bases); i++) {
		uint64_t base = bases[i];

		start_at(base);
		assert_int_equal(sequence_accept(&tracker, base, 3), 3);
		assert_int_equal(sequence_accept(&tracker, base + 8, 2), 2);
		assert_int_equal(sequence_accept(&tracker, base + 5, 1), 1);
		assert_int_equal(sequence_accept(&tracker, base + 9, 3), 2);
		expect(0, 0, 1, 1);
		sequence_settle(&tracker, base + 20);
		expect(4 + 8, 0, 1, 1);
		assert_int_equal(sequence_accept(&tracker, base + 4, 2), 1);
		expect(12, 1, 1, 2);
	}
}

TEST(a_black_hole_loses_everything)
{
	start_at(0);
	sequence_settle(&tracker, 1000);
	sequence_settle(&tracker, UINT64_C(1) << 40);
	expect(UINT64_C(1) << 40, 0, 0, 0);
}

TEST(more_gaps_than_are_remembered_are_still_counted_exactly)
{
	const uint64_t gaps = 5 * SEQUENCE_GAPS;

	start_at(0);
	for (uint64_t i = 0; i < gaps; i++)
		sequence_accept(&tracker, 3 * i, 2);
	sequence_settle(&tracker, 3 * gaps);
	expect(gaps, 0, 0, 0);
}

/* Against the obvious way: one flag for every message. */
TEST(random_disorder_agrees_with_a_plain_model)
{
	enum { MESSAGES = 6000 };
	uint64_t lost = 0, late = 0, reordered = 0, duplicate = 0, settled = 0, next = 0;
	static bool seen[MESSAGES + 100];

	start_at(0);
	for (uint64_t now = 0; now < MESSAGES; now++) {
		uint64_t number = now + unit_random(60);

		if (seen[number])
			duplicate++;
		else if (number < settled)
			late++;
		else if (number < next)
			reordered++;
		assert_int_equal(sequence_accept(&tracker, number, 1), !seen[number]);
		seen[number] = true;
		next = MAX(next, number + 1);
		if (now % 97)
			continue;
		for (; settled < now + 20; settled++)
			lost += !seen[settled];
		sequence_settle(&tracker, settled);
		expect(lost, late, reordered, duplicate);
	}
	assert_true(lost && late && reordered && duplicate);
}
