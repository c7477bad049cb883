#include "common/tally.h"

#include <string.h>

#include "common/clock.h"

/* Being preempted between the clock and the counters would bend a rate, so that is retried. */
#define MARK_SHARPNESS (50 * MICROSECOND)
#define MARK_TRIES 4

static const char *const count_names[COUNT_KINDS] = {
	[COUNT_MESSAGES] = "messages",
	[COUNT_BYTES] = "bytes",
	[COUNT_LOST] = "lost",
	[COUNT_LATE] = "late",
	[COUNT_REORDERED] = "reordered",
	[COUNT_DUPLICATE] = "duplicate",
	[COUNT_CORRUPT] = "corrupt",
	[COUNT_STRAY] = "stray",
	[COUNT_ANSWERED] = "answered",
	[COUNT_UNANSWERED] = "unanswered",
	[COUNT_BUNDLES] = "bundles",
	[COUNT_USEFUL_NS] = "useful_ns",
	[COUNT_GPU_CALLS] = "gpu_calls",
	[COUNT_GPU_BUSY_NS] = "gpu_busy_ns",
	[COUNT_GPU_STALL_NS] = "gpu_stall_ns",
	[COUNT_CPU_NS] = "cpu_ns",
	[COUNT_WAITED_NS] = "waited_ns",
	[COUNT_OVERFLOWED] = "overflowed",
	[COUNT_MISSED] = "missed",
	[COUNT_MIGRATIONS] = "migrations",
	[COUNT_RETRANSMITS] = "retransmits",
	[COUNT_STRAY_CONNECTIONS] = "stray_connections",
	[COUNT_BEHIND_NS] = "behind_ns",
	[COUNT_NEEDLESS_RETRANSMITS] = "needless_retransmits",
	[COUNT_SEGMENTS] = "segments",
	[COUNT_SENDING_NS] = "sending_ns",
	[COUNT_WINDOW_FULL_NS] = "window_full_ns",
};

void tally_add(struct tally *total, const struct tally *part)
{
	for (enum count kind = 0; kind < COUNT_KINDS; kind++)
		total->count[kind] += counter_get(&part->count[kind]);
}

void round_trip_publish(struct stream_score *score, const struct round_trip *trip)
{
	uint64_t *answered = &score->tally.count[COUNT_ANSWERED], number = counter_get(answered);

	histogram_add(&score->rtt, trip->total);
	if (trip->network) {
		coarse_histogram_add(&score->delays.network, trip->network);
		coarse_histogram_add(&score->delays.hosts, trip->total - trip->network);
	}
	score->recent[number % RECENT_ROUND_TRIPS] = *trip;
	__atomic_store_n(answered, number + 1, __ATOMIC_RELEASE);
}

uint64_t tally_strays(const struct tally *tally)
{
	return tally->count[COUNT_STRAY] + tally->count[COUNT_STRAY_CONNECTIONS];
}

void mark_take(struct mark *mark, const struct scoreboard *board, unsigned int streams)
{
	mark->streams = streams;
	for (int tries = 0; tries < MARK_TRIES; tries++) {
		memset(mark->stream, 0, streams * sizeof(mark->stream[0]));
		mark->time = clock_now();
		for (unsigned int i = 0; i < streams; i++)
			tally_add(&mark->stream[i], &board->stream[i].tally);
		if (clock_now() - mark->time < MARK_SHARPNESS)
			break;
	}
	memset(&mark->rtt, 0, sizeof(mark->rtt));
	for (unsigned int i = 0; i < streams; i++)
		if (counter_get(&board->stream[i].rtt.sum))
			histogram_merge(&mark->rtt, &board->stream[i].rtt);
}

struct tally mark_total(const struct mark *mark)
{
	struct tally total = { 0 };

	for (unsigned int i = 0; i < mark->streams; i++)
		tally_add(&total, &mark->stream[i]);
	return total;
}

void mark_subtract(struct mark *later, const struct mark *earlier)
{
	later->time -= earlier->time;
	for (unsigned int i = 0; i < MIN(later->streams, earlier->streams); i++)
		for (enum count kind = 0; kind < COUNT_KINDS; kind++)
			later->stream[i].count[kind] -= earlier->stream[i].count[kind];
	histogram_subtract(&later->rtt, &earlier->rtt);
}

static SHAPE(tally, FIELD_COUNTS(tally, count, count_names, MERGED));

/* Index and count in turn, for the buckets that hold anything. */
static void write_buckets(const struct field *field, const void *member, struct json_writer *out)
{
	const struct histogram *rtt = member;
	struct json_writer buckets = json_begin_array(out);

	for (unsigned int i = 0; i < HISTOGRAM_BUCKETS; i++) {
		if (!rtt->bucket[i])
			continue;
		json_write_u64(&buckets, i);
		json_write_u64(&buckets, rtt->bucket[i]);
	}
	json_end(&buckets, true);
}

static void read_buckets(const struct field *field, json_object *buckets, void *member)
{
	struct histogram *rtt = member;

	for (size_t i = 0; i + 1 < json_length(buckets); i += 2) {
		uint64_t index = json_object_get_uint64(json_at(buckets, i));

		if (index < HISTOGRAM_BUCKETS)
			rtt->bucket[index] = json_object_get_uint64(json_at(buckets, i + 1));
	}
}

static const struct field_type buckets_field = { .write = write_buckets, .read = read_buckets };

SHAPE(mark, FIELD(mark, time, AS("time_ns")), FIELD(mark, rtt.sum, AS("rtt_sum_ns")),
      FIELD_ARRAY(mark, stream, streams, ITEMS(tally), AS("streams"), ALWAYS),
      FIELD_OF(mark, rtt, &buckets_field, AS("rtt_buckets")));
