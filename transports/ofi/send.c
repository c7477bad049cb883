/* Sending: a burst is as many posts with one doorbell, or one notice. */
#include "transports/echo.h"
#include "transports/ofi/ofi.h"

#define HELLO_PATIENCE (10 * SECOND)
#define HELLO_PAUSE (200 * MICROSECOND)

/* The messages that have asked for an echo. One echo may answer several. */
struct ofi_sender {
	uint64_t oldest, end;
	uint64_t asked[ECHOES_OUTSTANDING];
};

int ofi_advance_sender(struct channel *channel, struct error *error)
{
	int rc = channel_poll(channel, error);

	while (channel->completed < channel->next &&
	       channel_transfer(channel, channel->completed)->done)
		channel_transfer(channel, channel->completed++)->done = false;
	if (channel->network->op == RDMA_WRITE)
		channel->signal[KIND_NOTICE].wanted = channel->completed;
	if (!rc)
		rc = channel_tell(channel, error);
	return rc < 0 ? rc : channel_post_receives(channel, error);
}

static int fill_slots(const struct lane *lane, struct error *error)
{
	const struct channel *channel = lane_channel(lane);
	const struct network *network = channel->network;
	bool on_gpu = network->memory.kind == POOL_DEVICE;
	auto_free char *model = on_gpu ? must_calloc(1, network->size) : NULL;
	int rc = 0;

	message_fill_whole(on_gpu ? model : channel->base, network->size, lane->run->token);
	for (unsigned int slot = !on_gpu; slot < network->slots && !rc; slot++)
		rc = pool_write(&network->memory, channel->base + network_offset(network, slot),
				on_gpu ? model : channel->base, network->size, error);
	return rc;
}

/* A provider connects at the first message. That must not come out of a trial's time. */
static int greet(struct channel *channel, struct error *error)
{
	const struct timespec pause = clock_timespec(HELLO_PAUSE);
	uint64_t deadline = clock_now() + HELLO_PATIENCE;

	channel->signal[KIND_HELLO].wanted = 1;
	while (!ofi_advance_sender(channel, error)) {
		if (channel->signal[KIND_CREDIT].heard)
			return 0;
		if (clock_now() > deadline) {
			error_format(error, "the receiver does not answer over %s on %s",
				     network_provider(channel->network), channel->network->device);
			break;
		}
		nanosleep(&pause, NULL);
	}
	error_advise(error, channel->network->provider->if_silent);
	return -EHOSTUNREACH;
}

int ofi_prepare_sender(struct lane *lane, struct error *error)
{
	int rc = fill_slots(lane, error);

	lane->state = must_calloc(1, sizeof(struct ofi_sender));
	if (!rc)
		rc = greet(lane_channel(lane), error);
	shared_memory_unlink(lane_channel(lane));
	return rc;
}

static uint64_t room(const struct channel *channel)
{
	return MIN(channel->signal[KIND_CREDIT].heard,
		   channel->completed + channel->network->depth) -
	       channel->next;
}

/* Only a receiver that verifies reads the headers. */
static int write_messages(const struct lane *lane, uint64_t count, struct error *error)
{
	const struct channel *channel = lane_channel(lane);
	const struct network *network = channel->network;

	for (uint64_t i = 0; i < count; i++) {
		char *slot = channel->base + network_offset(network, channel->next + i);
		char header[HEADER_SIZE];

		if (lane->staged)
			memcpy(slot, lane->staged + i * network->size, network->size);
		header_write(header, lane->tag, channel->next + i);
		if (lane->run->settings.verify &&
		    pool_write(&network->memory, slot, header, sizeof(header), error) < 0)
			return -EIO;
	}
	return 0;
}

static ssize_t post_send(struct channel *channel, struct iovec buffer, bool asks, uint64_t flags)
{
	const struct network *network = channel->network;
	const struct fi_msg_tagged message = {
		.msg_iov = &buffer,
		.desc = &channel->descriptor,
		.iov_count = 1,
		.addr = channel->other,
		.tag = network_tag(network, asks ? KIND_ASKING_DATA : KIND_DATA, channel->next),
		.context = channel_transfer(channel, channel->next),
	};

	if (network->injects)
		return fi_tinject(channel->endpoint, buffer.iov_base, buffer.iov_len, message.addr,
				  message.tag);
	return fi_tsendmsg(channel->endpoint, &message, flags);
}

/* Its completion must mean that the bytes are there, since a notice could overtake them. */
static ssize_t post_write(struct channel *channel, struct iovec buffer, uint64_t flags)
{
	const struct fi_rma_iov target = { channel->far_base +
						   network_offset(channel->network, channel->next),
					   buffer.iov_len, channel->far_key };
	const struct fi_msg_rma message = {
		.msg_iov = &buffer,
		.desc = &channel->descriptor,
		.iov_count = 1,
		.addr = channel->other,
		.rma_iov = &target,
		.rma_iov_count = 1,
		.context = channel_transfer(channel, channel->next),
	};

	return fi_writemsg(channel->endpoint, &message, flags | FI_DELIVERY_COMPLETE);
}

/* Stops at the first that is refused, at which a provider rings for those before it. */
static int post_messages(struct channel *channel, uint64_t count, bool asks, struct error *error)
{
	const struct network *network = channel->network;
	int rc = 1;

	for (; count && rc > 0; count--, asks = false) {
		const struct iovec buffer = {
			channel->base + network_offset(network, channel->next), network->size
		};
		uint64_t flags = FI_COMPLETION | (count > 1 ? FI_MORE : 0);

		rc = channel_posted(channel,
				    network->op == RDMA_WRITE
					    ? post_write(channel, buffer, flags)
					    : post_send(channel, buffer, asks, flags),
				    error);
		channel->next += rc > 0;
	}
	if (network->injects)
		channel->completed = channel->next;
	return MIN(rc, 0);
}

static void note_request(struct lane *lane, uint64_t sequence)
{
	struct channel *channel = lane_channel(lane);
	struct ofi_sender *sender = lane->state;

	sender->oldest += sender->end - sender->oldest == ECHOES_OUTSTANDING;
	sender->asked[sender->end++ % ECHOES_OUTSTANDING] = sequence;
	if (channel->network->op != RDMA_SEND)
		channel->signal[KIND_ASK].wanted = sequence + 1;
}

ssize_t ofi_send(struct lane *lane, const struct burst *burst, struct error *error)
{
	struct channel *channel = lane_channel(lane);
	const struct network *network = channel->network;
	uint64_t count = burst->bytes / network->size, first = channel->next;

	if ((room(channel) < count || channel->refused) && ofi_advance_sender(channel, error) < 0)
		return -EIO;
	count = MIN(count, room(channel));
	if ((lane->staged || lane->run->settings.verify) && write_messages(lane, count, error) < 0)
		return -EIO;
	if (network->op == RDMA_READ)
		channel->signal[KIND_NOTICE].wanted = channel->completed = channel->next += count;
	else if (post_messages(channel, count, burst->echo, error) < 0)
		return -EIO;
	if (burst->echo && channel->next > first)
		note_request(lane, first);
	if (channel_tell(channel, error) < 0)
		return -EIO;
	return (ssize_t)((channel->next - first) * network->size);
}

bool ofi_sender_has_news(const struct lane *lane)
{
	const struct ofi_sender *sender = lane->state;

	return sender->oldest < sender->end && sender->asked[sender->oldest % ECHOES_OUTSTANDING] <
						       lane_channel(lane)->signal[KIND_ECHO].heard;
}

int ofi_collect_echoes(struct lane *lane, struct message_id echoes[MAX_ECHOES], struct error *error)
{
	struct ofi_sender *sender = lane->state;
	int count = 0;

	if (ofi_advance_sender(lane_channel(lane), error) < 0)
		return -EIO;
	while (count < MAX_ECHOES && ofi_sender_has_news(lane))
		echoes[count++] = (struct message_id){
			.sequence = sender->asked[sender->oldest++ % ECHOES_OUTSTANDING]
		};
	return count;
}
