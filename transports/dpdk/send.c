/* Sending. Every buffer of a channel's pool holds a frame already, but for its flow and header. */
#include "transports/dpdk/frame.h"

#define ECHOES_AT_ONCE 32

/* A sleeping sender looks out for an echo so often, and so many times. */
#define ECHO_NAP (100 * MICROSECOND)
#define ECHO_LOOKS 50

struct frame_sender {
	size_t size;
	unsigned int looks_left;
	uint64_t probes_sent;
};

struct model {
	const struct run *run;
	unsigned int flow;
	const char *message;
	struct error *error;
	int outcome;
};

static void prebuild(struct rte_mempool *pool, void *context, void *buffer, unsigned int index)
{
	const struct model *model = context;
	size_t size = model->run->settings.size;

	frame_build(buffer, model->run, model->flow, size);
	memcpy(frame_of(buffer)->message, model->message, size);
}

static void prebuild_body(struct rte_mempool *pool, void *context, void *object, unsigned int index)
{
	struct model *model = context;
	struct rte_mbuf *buffer = object;
	size_t size = model->run->settings.size;

	buffer->data_len = (uint16_t)(frame_length(size) - FRAME_HEAD);
	if (!model->outcome)
		model->outcome =
			pool_write(&nic.memory, rte_pktmbuf_mtod(buffer, char *),
				   model->message + HEADER_SIZE, buffer->data_len, model->error);
}

int dpdk_prepare_sender(struct lane *lane, struct error *error)
{
	struct frame_sender *sender = lane->state = must_calloc(1, sizeof(*sender));
	const struct run *run = lane->run;
	auto_free char *message = must_calloc(1, frame_length(run->settings.size));
	struct model model = { .run = run, .message = message, .error = error };

	sender->size = run->settings.size;
	message_fill(message, sender->size, run->token);
	for (unsigned int turn = 0; turn < lane_channels(lane); turn++) {
		model.flow = share_flow(lane->flows, turn);
		rte_mempool_obj_iter(nic.tx_pool[model.flow], prebuild, &model);
	}
	/* The first thread is ready before any other starts. */
	if (nic.body_pool && !lane->index)
		rte_mempool_obj_iter(nic.body_pool, prebuild_body, &model);
	return model.outcome;
}

/* In our pools the frame lies right behind its buffer, which saves reading where it is. */
static char *message_in(struct rte_mbuf *buffer)
{
	return (char *)(buffer + 1) + RTE_PKTMBUF_HEADROOM + sizeof(struct frame);
}

/* No checksum covers the ports. */
static void set_source_port(struct rte_mbuf **buffers, unsigned int count, uint16_t port)
{
	for (unsigned int i = 0; i < count; i++)
		((struct frame *)message_in(buffers[i]) - 1)->udp.src_port = htobe16(port);
}

/* Returns false if there are not enough. */
static bool attach_bodies(struct rte_mbuf **buffers, unsigned int count)
{
	struct rte_mbuf *bodies[LARGEST_BATCH];

	if (rte_mempool_get_bulk(nic.body_pool, (void **)bodies, count) < 0)
		return false;
	for (unsigned int i = 0; i < count; i++) {
		buffers[i]->data_len = FRAME_HEAD;
		buffers[i]->next = bodies[i];
		buffers[i]->nb_segs = 2;
		buffers[i]->ol_flags |= nic.never_inline;
	}
	return true;
}

/* The buffers are taken raw: allocating them the usual way would reset their lengths. */
ssize_t dpdk_send(struct lane *lane, const struct burst *burst, struct error *error)
{
	struct frame_sender *sender = lane->state;
	unsigned int flow = share_flow(lane->flows, burst->turn);
	unsigned int count = (unsigned int)(burst->bytes / sender->size), sent = 0;
	struct rte_mempool *pool = nic.tx_pool[nic_channel_of(flow)];
	uint64_t tag = lane_tag(lane, burst->turn), sequence = burst->sequence;
	struct rte_mbuf *buffers[LARGEST_BATCH];

	if (rte_mempool_get_bulk(pool, (void **)buffers, count) < 0)
		return 0;
	for (unsigned int i = 0; i < count && lane->staged; i++)
		memcpy(message_in(buffers[i]), lane->staged + i * sender->size, sender->size);
	for (unsigned int i = 0; i < count; i++)
		header_write(message_in(buffers[i]), tag, sequence + i);
	if (lane->run->settings.flows > 1)
		set_source_port(buffers, count, link_ports(lane->run->state, flow).source);
	if (burst->echo)
		header_write(message_in(buffers[0]), tag | TAG_ECHO, sequence);
	if (!nic.body_pool || attach_bodies(buffers, count))
		sent = rte_eth_tx_burst(nic.id, nic_queue_of(flow), buffers, (uint16_t)count);
	if (sent < count && nic.body_pool)
		rte_pktmbuf_free_bulk(&buffers[sent], count - sent);
	else if (sent < count)
		rte_mempool_put_bulk(pool, (void **)&buffers[sent], count - sent);
	if (sent && burst->echo)
		sender->looks_left = ECHO_LOOKS;
	return (ssize_t)(sent * sender->size);
}

static void probe_if_asked(struct lane *lane, struct frame_sender *sender)
{
	const struct link *link = lane->run->state;

	if (lane->index || sender->probes_sent == counter_get(&link->probes_wanted))
		return;
	sender->probes_sent++;
	sender->looks_left = ECHO_LOOKS;
	frame_send_header(
		lane->run, &((const struct link *)lane->run->state)->far,
		(struct header){ .tag = lane->tag | TAG_ECHO, .sequence = SEQUENCE_PROBE });
}

/* Returns whether it was the echo of a message, whose number it then gives. */
static bool take_echo(struct lane *lane, const struct rte_mbuf *buffer, struct message_id *message)
{
	struct header header = header_read(frame_of(buffer)->message);
	struct link *link = lane->run->state;

	if (!(header.tag & TAG_ECHO))
		return false;
	((struct frame_sender *)lane->state)->looks_left = 0;
	if (header.sequence == SEQUENCE_PROBE) {
		counter_add(&link->probes_answered, 1);
		return false;
	}
	*message = (struct message_id){ lane_turn(lane, header.tag), header.sequence };
	return true;
}

int dpdk_collect_echoes(struct lane *lane, struct message_id echoes[MAX_ECHOES],
			struct error *error)
{
	struct rte_mbuf *buffers[MOST_POLLED];
	unsigned int polled, rounds = nic.layout.rx_ring;
	int count = 0;

	probe_if_asked(lane, lane->state);
	do {
		polled = frames_poll(lane, buffers, ECHOES_AT_ONCE);
		for (unsigned int i = 0; i < polled; i++) {
			enum sorting sorting = frame_sort(lane, buffers[i]);

			if (sorting == FRAME_MINE && count < MAX_ECHOES)
				count += take_echo(lane, buffers[i], &echoes[count]);
			if (sorting != FRAME_HANDED_OVER)
				rte_pktmbuf_free(buffers[i]);
		}
	} while (polled && !count && --rounds);
	return count;
}

/* Where echoes are handed over, another thread's may be waiting in our queue. */
uint64_t dpdk_sender_nap(struct lane *lane, bool for_room)
{
	struct frame_sender *sender = lane->state;

	if (for_room)
		return SHORTEST_NAP;
	if (sender->looks_left) {
		sender->looks_left--;
		return ECHO_NAP;
	}
	return nic.inbox[0] ? ((const struct link *)lane->run->state)->nap : SECOND;
}
