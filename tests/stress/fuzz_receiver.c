/* The real receiving thread, run until its transport has nothing more. */
#include "tests/stress/fuzz.h"
#include "transports/stream.h"

static struct stream stream;
static struct scoreboard board;
static const struct burst_ops *real;

static ssize_t receive_until_empty(struct lane *lane, struct delivery *delivery,
				   struct error *error)
{
	ssize_t moved = real->receive(lane, delivery, error);

	stream.stopping = moved <= 0;
	return moved;
}

struct tally fuzz_receive(struct run run, struct share flows)
{
	struct burst_ops ops = *run.ops;
	struct tally tally = { 0 };

	real = run.ops;
	ops.receive = receive_until_empty;
	run.ops = &ops;
	run.board = &board;
	run.role = ROLE_RX;
	run.token = FUZZ_TOKEN;
	run.settings.rate = 1;
	stream = (struct stream){
		.lane = { .run = &run, .tag = FUZZ_TOKEN, .tally = &tally, .flows = flows },
		.spin = true,
		.meter.useful = &tally.count[COUNT_USEFUL_NS],
	};
	for (int rc = receiver_ops.begin(&stream, &stream.fault); rc >= 0 && !stream.stopping;)
		rc = receiver_ops.step(&stream, &stream.fault);
	receiver_ops.end(&stream);
	pool_free(&stream.lane.pool);
	free(stream.lane.state);
	assert(tally.count[COUNT_CORRUPT] <=
	       tally.count[COUNT_MESSAGES] + tally.count[COUNT_DUPLICATE]);
	return tally;
}
