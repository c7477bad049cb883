/* What both ends do on an endpoint: take completions, keep receives posted, and send signals. */
#include "transports/ofi/ofi.h"

#define COMPLETIONS_AT_ONCE 64
#define OF_ANY_KIND ((UINT64_C(1) << (NUMBER_BITS + KIND_BITS)) - 1)

/* A tag has the low bits of a number that is not far from @near. */
static uint64_t widen(uint64_t tag, uint64_t near)
{
	int64_t distance = (int64_t)((tag - near) << (64 - NUMBER_BITS)) >> (64 - NUMBER_BITS);

	return distance < 0 && (uint64_t)-distance > near ? 0 : near + (uint64_t)distance;
}

static int take_message(struct channel *channel, const struct fi_cq_tagged_entry *completion,
			bool asks, struct error *error)
{
	uint64_t sequence = widen(completion->tag, channel->next);
	struct operation *transfer = channel_transfer(channel, sequence);

	if (completion->len != channel->network->size)
		return error_set(error, EPROTO,
				 "the provider delivered a message that is not whole");
	if (sequence < channel->next || transfer->done ||
	    sequence >= channel->signal[KIND_CREDIT].told)
		return error_set(error, EPROTO, "a message came twice, or beyond its credit");
	transfer->receive = completion->op_context;
	transfer->asks = asks;
	transfer->done = true;
	return 0;
}

static int take_completion(struct channel *channel, const struct fi_cq_tagged_entry *completion,
			   struct error *error)
{
	struct operation *operation = completion->op_context;
	enum kind kind;

	if (!operation->is_receive) {
		operation->done = true;
		return 0;
	}
	kind = (completion->tag & OF_ANY_KIND) >> NUMBER_BITS;
	if (kind >= SIGNALS)
		return take_message(channel, completion, kind == KIND_ASKING_DATA, error);
	channel->signal[kind].heard =
		MAX(channel->signal[kind].heard, widen(completion->tag, channel->next));
	channel->idle[channel->idle_count++] = operation;
	return 0;
}

/* The provider's own words are often all that names the cause. */
static int take_failure(const struct channel *channel, struct error *error)
{
	struct fi_cq_err_entry failure = { 0 };
	ssize_t count = fi_cq_readerr(channel->queue, &failure, 0);
	const char *detail = NULL;
	char words[ERROR_MESSAGE_SIZE] = "";

	if (count < 1)
		return count == -FI_EAGAIN ? 0 : error_from_fabric(error, count, "read an error");
	if (failure.prov_errno && abs(failure.prov_errno) != failure.err)
		detail = fi_cq_strerror(channel->queue, failure.prov_errno, failure.err_data, words,
					sizeof(words));
	return error_set(error, EIO, "%s reports: %s%s%s", network_provider(channel->network),
			 fi_strerror(abs(failure.err)), detail ? ": " : "", or_empty(detail));
}

int channel_poll(struct channel *channel, struct error *error)
{
	struct fi_cq_tagged_entry polled[COMPLETIONS_AT_ONCE];
	ssize_t count = fi_cq_read(channel->queue, polled, ARRAY_SIZE(polled));

	channel->refused = false;
	if (count == -FI_EAVAIL)
		return take_failure(channel, error);
	if (count < 0 && count != -FI_EAGAIN)
		return error_from_fabric(error, count, "read completions");
	for (ssize_t i = 0; i < count; i++)
		if (take_completion(channel, &polled[i], error) < 0)
			return -EPROTO;
	return 0;
}

int channel_posted(struct channel *channel, ssize_t outcome, struct error *error)
{
	if (outcome && outcome != -FI_EAGAIN)
		return error_from_fabric(error, outcome, "post to the endpoint");
	channel->refused |= outcome == -FI_EAGAIN;
	return !outcome;
}

/* Each takes any of the run's tags, so a provider never searches for a match. */
int channel_post_receives(struct channel *channel, struct error *error)
{
	const struct network *network = channel->network;
	unsigned int posted = 0;
	int rc = 1;

	while (posted < channel->idle_count && rc > 0) {
		struct operation *receive = channel->idle[posted];

		rc = channel_posted(channel,
				    fi_trecv(channel->endpoint, receive->data,
					     receive->data ? network->size : 0,
					     receive->data ? channel->descriptor : NULL,
					     FI_ADDR_UNSPEC, network->tag, OF_ANY_KIND, receive),
				    error);
		posted += rc > 0;
	}
	channel->idle_count -= posted;
	for (unsigned int i = 0; i < channel->idle_count; i++)
		channel->idle[i] = channel->idle[posted + i];
	return MIN(rc, 0);
}

int channel_tell(struct channel *channel, struct error *error)
{
	for (enum kind kind = 0; kind < SIGNALS; kind++) {
		struct signal *signal = &channel->signal[kind];
		int rc;

		if (signal->told == signal->wanted)
			continue;
		rc = channel_posted(channel,
				    fi_tinject(channel->endpoint, NULL, 0, channel->other,
					       network_tag(channel->network, kind, signal->wanted)),
				    error);
		if (rc < 1)
			return rc;
		signal->told = signal->wanted;
	}
	return 0;
}

/* Until the first credit a provider may be connecting, which some do only by a timer. */
struct pollfd channel_descriptor(const struct channel *channel)
{
	const struct signal *credit = &channel->signal[KIND_CREDIT];
	struct fid *queue = &channel->queue->fid;
	int rc;

	if (channel->wait_fd < 0 || channel->refused || !(credit->told || credit->heard))
		return (struct pollfd){ .fd = TAKE_A_NAP };
	rc = fi_trywait(channel->network->fabric, &queue, 1);
	if (rc)
		return (struct pollfd){ .fd = rc == -FI_EAGAIN ? DO_NOT_SLEEP : TAKE_A_NAP };
	return (struct pollfd){ .fd = channel->wait_fd, .events = POLLIN };
}
