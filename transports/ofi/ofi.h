/*
 * libfabric, with one reliable datagram endpoint for each stream.
 *
 * Nothing is asked of a provider that cxi or efa lacks: no order of messages or completions, no
 * progress in the background, and no data with a write's completion. What the ends tell each other
 * is signals: empty messages whose tag has a number that only rises, so that a late one says
 * nothing and a refused one is made up for by the next.
 *
 * With op = send a message's tag has its sequence number. With op = write the sender gives notice
 * of what has been delivered, and with op = read of what may be fetched. In each case the receiver
 * hands messages on in order, and gives credit for those that come back.
 */
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include "transports/burst.h"
#include "transports/site.h"

enum kind {
	KIND_HELLO,  /* to the receiver, which answers with the first credit */
	KIND_ECHO,   /* every request below this number has arrived */
	KIND_NOTICE, /* every message below it has been written, or may be read */
	KIND_ASK,    /* the message before it asks for an echo */
	KIND_CREDIT, /* the receiver is ready for the messages below it */
	SIGNALS,
	KIND_DATA = SIGNALS,
	KIND_ASKING_DATA,
};

/* From the lowest bit: a number, its kind, and some of the token. All of cxi's tags have 40. */
#define NUMBER_BITS 24
#define KIND_BITS 3
#define RUN_BITS 13

/* The receives that an end keeps posted, unless they are for messages. */
#define SIGNAL_RECEIVES 32

/* The provider owns the context from the call to the completion. */
struct operation {
	struct fi_context2 context;
	bool is_receive;
	bool done, asks;           /* of a transfer */
	struct operation *receive; /* likewise, with op = send: the one that it arrived in */
	char *data;                /* of a receive; NULL if it is only for signals */
};

struct signal {
	uint64_t wanted, told, heard;
};

/* One stream's. The control thread opens and closes it, and leaves it alone while that runs. */
struct channel {
	alignas(128) const struct network *network;
	struct fid_domain *domain;
	struct fid_av *addresses;
	struct fid_cq *queue;
	struct fid_ep *endpoint;
	struct fid_mr *region;
	void *descriptor;
	int wait_fd; /* negative if the provider has none */
	char *base;
	fi_addr_t other;
	uint64_t far_base, far_key;

	uint64_t next;      /* to be sent, or to be handed on */
	uint64_t completed; /* at the sender: all transfers below it are */
	struct signal signal[SIGNALS];
	bool refused; /* the provider has no room, and may raise no event when it has */

	struct operation *transfers; /* see channel_transfer() */
	struct operation *receives;
	struct operation **idle; /* of those, the ones to be posted */
	unsigned int idle_count;
};

/* What differs between the providers that we know. Any other may be named, and has no row. */
struct provider {
	const char *name;
	bool by_default; /* it may be chosen without being named */
	bool local;      /* it passes messages through files in /dev/shm */
	const char *if_absent, *if_denied, *if_silent; /* what to check; optional */
};

/* A run's state. */
struct network {
	const struct provider *provider;
	struct site site;
	struct fi_info *found; /* at locate */
	struct fi_info *info;  /* at open, for what the settings need */
	struct fid_fabric *fabric;
	char device[64];
	struct rdma_link port; /* if that is an RDMA device, whose counters the daemon reads */

	size_t size, stride;
	enum rdma_op op;
	uint64_t tag;
	unsigned int depth,
		mask;       /* transfers in flight, and a power of two less 1 that holds them */
	unsigned int slots; /* each stream's buffers: one, if nobody reads them */
	bool injects;
	uint64_t nap;
	struct pool memory;

	unsigned int streams;
	struct channel *channel;
	bool introduced;
	int linger_fd;
};

static inline struct channel *lane_channel(const struct lane *lane)
{
	return &((struct network *)lane->run->state)->channel[lane->index];
}

static inline const char *network_provider(const struct network *network)
{
	return network->found->fabric_attr->prov_name;
}

/* Where message @sequence lies in the region of either end. */
static inline size_t network_offset(const struct network *network, uint64_t sequence)
{
	return network->slots > 1 ? sequence % network->slots * network->stride : 0;
}

static inline uint64_t network_tag(const struct network *network, enum kind kind, uint64_t number)
{
	return network->tag | (uint64_t)kind << NUMBER_BITS | (number & ((1 << NUMBER_BITS) - 1));
}

static inline struct operation *channel_transfer(const struct channel *channel, uint64_t sequence)
{
	return &channel->transfers[sequence & channel->network->mask];
}

static inline void info_free(struct fi_info **info)
{
	fi_freeinfo(*info);
	*info = NULL;
}

#define auto_info __attribute__((cleanup(info_free)))

/* providers.c */
uint32_t providers_version(void);    /* of the interface that we ask for */
const char *providers_release(void); /* of the library, as "1.17.0" */
bool provider_uses_ip(const struct fi_info *info);

/* What every run needs of a provider, and all that we can do for one. */
struct fi_info *providers_hints(const char *provider);
int providers_locate(struct network *network, const struct end_request *request,
		     struct end_reply *reply, struct error *error);

/* A provider does not offer a netdev without a link, and says nothing of one that loses it. */
int providers_check_link(const struct site *site, struct error *error);

/* For doctor: prints the release, and then a line for each provider, with its devices. */
void providers_list(void);

/* Sets the message, followed by libfabric's text for @code, and yields that. */
int error_from_fabric(struct error *error, ssize_t code, const char *doing);

/* Adds what to check, unless @advice is NULL. */
void error_advise(struct error *error, const char *advice);

/* network.c */
int network_open(struct run *run, struct error *error);
void network_close(struct network *network);

/* shared_memory.c: the files of a local provider, which a killed worker would leave behind. */
void shared_memory_name(struct fi_info *info, uint64_t token);
void shared_memory_unlink(const struct channel *channel);

/* introduction.c */
int introduction_write(const struct run *run, struct end_reply *reply, struct error *error);
int introduction_read(struct run *run, json_object *message, struct end_reply *reply,
		      struct error *error);

/* channel.c. Each but the last returns a negative errno, and then the run is over. */
int channel_poll(struct channel *channel, struct error *error); /* also makes progress */
int channel_post_receives(struct channel *channel, struct error *error);
int channel_tell(struct channel *channel, struct error *error); /* the signals that are due */

/* Takes the outcome of posting a transfer, and returns 1 if it is on its way. */
int channel_posted(struct channel *channel, ssize_t outcome, struct error *error);
struct pollfd channel_descriptor(const struct channel *channel);

/* send.c and receive.c: most of these fit struct burst_ops. */
int ofi_prepare_sender(struct lane *lane, struct error *error);
ssize_t ofi_send(struct lane *lane, const struct burst *burst, struct error *error);
int ofi_collect_echoes(struct lane *lane, struct message_id echoes[MAX_ECHOES],
		       struct error *error);
bool ofi_sender_has_news(const struct lane *lane);
int ofi_advance_sender(struct channel *channel, struct error *error);
int ofi_prepare_receiver(struct lane *lane, struct error *error);
ssize_t ofi_receive(struct lane *lane, struct delivery *delivery, struct error *error);
void ofi_release(struct lane *lane, const struct span *span);
bool ofi_receiver_has_news(const struct lane *lane);
