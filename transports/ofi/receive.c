/* Receiving: hands messages on in order, however they complete, and gives credit. */
#include "transports/ofi/ofi.h"

/* Credit is granted so often in a window. */
#define CREDITS_IN_DEPTH 4

struct ofi_receiver {
	uint64_t requested; /* with op = read */
	uint64_t released, recycled;
	bool greeted;
};

int ofi_prepare_receiver(struct lane *lane, struct error *error)
{
	lane->state = must_calloc(1, sizeof(struct ofi_receiver));
	return channel_post_receives(lane_channel(lane), error);
}

/* The rest is done at the next poll, which can report a failure. */
void ofi_release(struct lane *lane, const struct span *span)
{
	((struct ofi_receiver *)lane->state)->released += span->messages;
}

bool ofi_receiver_has_news(const struct lane *lane)
{
	const struct ofi_receiver *receiver = lane->state;

	return receiver->recycled < receiver->released;
}

static int recycle(struct channel *channel, struct ofi_receiver *receiver, struct error *error)
{
	unsigned int depth = channel->network->depth;
	struct signal *credit = &channel->signal[KIND_CREDIT];

	for (; receiver->recycled < receiver->released; receiver->recycled++) {
		struct operation *transfer = channel_transfer(channel, receiver->recycled);

		transfer->done = false;
		if (transfer->receive)
			channel->idle[channel->idle_count++] = transfer->receive;
	}
	if (channel_post_receives(channel, error) < 0)
		return -EIO;
	if (receiver->greeted &&
	    receiver->recycled + depth - credit->wanted >= MAX(depth / CREDITS_IN_DEPTH, 1))
		credit->wanted = receiver->recycled + depth;
	return channel_tell(channel, error);
}

static ssize_t post_read(struct channel *channel, uint64_t sequence, bool more)
{
	size_t offset = network_offset(channel->network, sequence);
	const struct iovec buffer = { channel->base + offset, channel->network->size };
	const struct fi_rma_iov source = { channel->far_base + offset, buffer.iov_len,
					   channel->far_key };
	const struct fi_msg_rma message = {
		.msg_iov = &buffer,
		.desc = &channel->descriptor,
		.iov_count = 1,
		.addr = channel->other,
		.rma_iov = &source,
		.rma_iov_count = 1,
		.context = channel_transfer(channel, sequence),
	};

	return fi_readmsg(channel->endpoint, &message, FI_COMPLETION | (more ? FI_MORE : 0));
}

static int fetch(struct lane *lane, struct ofi_receiver *receiver, struct error *error)
{
	struct channel *channel = lane_channel(lane);
	uint64_t end = channel->signal[KIND_NOTICE].heard;
	int rc = 1;

	for (unsigned int posted = 1; receiver->requested < end && rc > 0; posted++) {
		bool more = receiver->requested + 1 < end && posted % lane->run->batch;

		rc = channel_posted(channel, post_read(channel, receiver->requested, more), error);
		receiver->requested += rc > 0;
	}
	return MIN(rc, 0);
}

static bool next_is_there(const struct channel *channel)
{
	if (channel->network->op == RDMA_WRITE)
		return channel->next < channel->signal[KIND_NOTICE].heard;
	/* Beyond the credit, the ring has come round to a message that is still held. */
	return channel->next < channel->signal[KIND_CREDIT].told &&
	       channel_transfer(channel, channel->next)->done;
}

/* Messages make one span if they lie back to back, or if nobody reads them. */
static void deliver(const struct lane *lane, struct channel *channel, struct delivery *delivery)
{
	const struct operation *transfer = channel_transfer(channel, channel->next);
	struct span *span = delivery->count ? &delivery->span[delivery->count - 1] : NULL;
	const char *data = NULL;

	if (settings_read_payload(&lane->run->settings))
		data = transfer->receive
			       ? transfer->receive->data
			       : channel->base + network_offset(channel->network, channel->next);
	if (!span || (data && data != span->data + span->bytes)) {
		span = &delivery->span[delivery->count++];
		*span = (struct span){ .sequence = channel->next, .data = data };
	}
	span->bytes += channel->network->size;
	span->messages++;
	channel->next++;
	if (transfer->asks)
		channel->signal[KIND_ECHO].wanted = channel->next;
}

static int take_signals(struct lane *lane, struct ofi_receiver *receiver, struct error *error)
{
	struct channel *channel = lane_channel(lane);
	struct signal *signal = channel->signal;

	if (signal[KIND_HELLO].heard && !receiver->greeted) {
		receiver->greeted = true;
		signal[KIND_CREDIT].wanted = channel->network->depth;
	}
	if (signal[KIND_NOTICE].heard > signal[KIND_CREDIT].told)
		return error_set(error, EPROTO, "the sender has gone beyond its credit");
	if (channel->network->op == RDMA_SEND)
		return 0;
	signal[KIND_ECHO].wanted = signal[KIND_ASK].heard;
	if (channel_tell(channel, error) < 0)
		return -EIO;
	return channel->network->op == RDMA_READ ? fetch(lane, receiver, error) : 0;
}

ssize_t ofi_receive(struct lane *lane, struct delivery *delivery, struct error *error)
{
	struct channel *channel = lane_channel(lane);
	struct ofi_receiver *receiver = lane->state;
	uint64_t first = channel->next;

	if (recycle(channel, receiver, error) < 0 || channel_poll(channel, error) < 0 ||
	    take_signals(lane, receiver, error) < 0)
		return -EIO;
	while (delivery->count < MAX_SPANS && next_is_there(channel))
		deliver(lane, channel, delivery);
	if (channel_tell(channel, error) < 0 || channel_post_receives(channel, error) < 0)
		return -EIO;
	if (!first && channel->next)
		shared_memory_unlink(channel);
	/* Credit goes in steps, so it can run out while some buffers are free. */
	lane->starved = channel->next == channel->signal[KIND_CREDIT].wanted &&
			receiver->released < channel->next;
	return (ssize_t)((channel->next - first) * channel->network->size);
}
