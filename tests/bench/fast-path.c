/*
 * What all transports share, with no kernel or NIC behind it: one thread sends into a back end that
 * moves nothing, and then one receives from it. Also the rate of verifying, beside memcmp()'s.
 *
 * fast-path tx|rx BATCH SECONDS CPU prints messages a second.
 * fast-path verify|memcmp SIZE SECONDS CPU prints bytes a second.
 */
#include <err.h>
#include <stdio.h>
#include <unistd.h>

#include "common/cpulist.h"
#include "transports/frames.h"
#include "transports/stream.h"

#define SIZE 64
#define TOKEN 0x5eed
#define MOST_BATCH 1024

/* Out of reach, so that the pacer works for each quantum and holds nothing back. */
#define RATE (10000 * GIGABIT)

/* As much as a receiver reads at once, and so in a core's own cache. */
#define VERIFIED (256 * KIB)

static char frames[MOST_BATCH * SIZE];
static uint64_t next_sequence;

static int prepare(struct lane *lane, struct error *error)
{
	return 0;
}

static ssize_t send_nothing(struct lane *lane, const struct burst *burst, struct error *error)
{
	frames_stamp(frames, lane, burst);
	return (ssize_t)burst->bytes;
}

static int collect_nothing(struct lane *lane, struct message_id echoes[MAX_ECHOES],
			   struct error *error)
{
	return 0;
}

/* It writes the headers itself, which a NIC would have done. */
static ssize_t receive_nothing(struct lane *lane, struct delivery *delivery, struct error *error)
{
	size_t bytes = (size_t)lane->run->batch * SIZE;

	frames_stamp(frames, lane, &(struct burst){ .sequence = next_sequence, .bytes = bytes });
	next_sequence += lane->run->batch;
	delivery->span[delivery->count++] = frames_span(lane, frames, bytes);
	return (ssize_t)bytes;
}

static void release_nothing(struct lane *lane, const struct span *span)
{
}

static double messages_a_second(enum role role, unsigned int batch, unsigned int seconds, int cpu)
{
	static const struct burst_ops ops = { .prepare = prepare,
					      .send = send_nothing,
					      .collect_echoes = collect_nothing,
					      .receive = receive_nothing,
					      .release = release_nothing };
	static struct scoreboard board;
	static struct run run = { &ops, TRANSPORT_UDP, .token = TOKEN, .trial = true,
				  .board = &board };
	static struct stream stream = { { &run, .tag = TOKEN, .tally = &board.stream[0].tally },
					.spin = true };
	uint64_t began = clock_now();
	struct error error;

	settings_init(&run.settings, run.transport);
	run.settings.size = SIZE;
	run.settings.rate = RATE;
	run.role = role;
	run.batch = clamp_u64(batch, 1, MOST_BATCH);
	stream.lane.flows = settings_share(&run.settings, role, 0);
	stream.cpu = cpu;
	if (stream_start(&stream, NULL, &error) < 0)
		errx(1, "%s", error.message);
	sleep(seconds);
	stream_ask_to_stop(&stream);
	stream_join(&stream);
	if (role == ROLE_RX && stream.lane.tally->count[COUNT_MESSAGES] != next_sequence)
		errx(1, "not every message was counted");
	return (double)stream.lane.tally->count[COUNT_MESSAGES] /
	       clock_seconds(clock_now() - began);
}

static uint64_t count_differing(const char *data, size_t length, const struct verifier *verifier)
{
	uint64_t count = 0;

	for (size_t at = HEADER_SIZE; at < length; at += verifier->size)
		count += !!memcmp(data + at, verifier->model + HEADER_SIZE,
				  verifier->size - HEADER_SIZE);
	return count;
}

static double bytes_a_second(bool verifies, size_t size, unsigned int seconds)
{
	size_t count = MAX(VERIFIED / size, 1);
	auto_free char *data = must(aligned_alloc(4 * KIB, count * size));
	uint64_t bytes = 0, began = clock_now();
	struct verifier verifier;

	verifier_init(&verifier, size, TOKEN, 0);
	for (size_t i = 0; i < count; i++) {
		message_fill(data + i * size, size, TOKEN);
		header_write(data + i * size, verifier.tag, i);
	}
	for (; clock_now() - began < seconds * SECOND; bytes += count * size)
		if (verifies ? verifier_check(&verifier, data, count * size, 0, 0)
			     : count_differing(data, count * size, &verifier))
			errx(1, "a sound message was taken for damaged");
	verifier_free(&verifier);
	return (double)bytes / clock_seconds(clock_now() - began);
}

int main(int argc, char **argv)
{
	unsigned int number, seconds;
	bool verifies;

	if (argc != 5)
		errx(2, "usage: fast-path tx|rx|verify|memcmp BATCH|SIZE SECONDS CPU");
	number = (unsigned int)strtoul(argv[2], NULL, 10);
	seconds = (unsigned int)strtoul(argv[3], NULL, 10);
	verifies = !strcmp(argv[1], "verify");
	cpuset_move_to(argv[4]);
	printf("%.0f\n",
	       verifies || !strcmp(argv[1], "memcmp")
		       ? bytes_a_second(verifies, clamp_u64(number, 4 * KIB, MIB), seconds)
		       : messages_a_second(strcmp(argv[1], "tx") ? ROLE_RX : ROLE_TX, number,
					   seconds, (int)strtol(argv[4], NULL, 10)));
	return 0;
}
