/* What each end tells the other at open: its provider, and each endpoint's address and key. */
#include <stdio.h>

#include "transports/ofi/ofi.h"

#define LONGEST_ADDRESS 256

/* In hexadecimal, since a key may have 64 bits, which JSON's numbers lack. */
struct channel_introduction {
	char *address;
	char base[17], key[17];
};

struct introduction {
	char provider[64], version[32];
	unsigned int protocol, address_format, depth;
	LIST_OF(struct channel_introduction) channels;
};

DECLARE_SHAPE(introduction);

static SHAPE(channel_introduction, FIELD(channel_introduction, address),
	     FIELD(channel_introduction, base), FIELD(channel_introduction, key));

SHAPE(introduction, FIELD(introduction, provider), FIELD(introduction, version),
      FIELD(introduction, protocol), FIELD(introduction, address_format),
      FIELD(introduction, depth), FIELD_LIST(introduction, channels, channel_introduction));

static struct introduction describe(const struct network *network)
{
	struct introduction own = { .protocol = network->info->ep_attr->protocol,
				    .address_format = network->info->addr_format,
				    .depth = network->depth };

	text_copy(own.provider, sizeof(own.provider), network_provider(network));
	text_copy(own.version, sizeof(own.version), providers_release());
	return own;
}

static int describe_channel(const struct channel *channel, struct channel_introduction *said,
			    struct error *error)
{
	bool by_address = channel->network->info->domain_attr->mr_mode & FI_MR_VIRT_ADDR;
	uint8_t address[LONGEST_ADDRESS];
	size_t length = sizeof(address);
	struct text digits = { 0 };
	int rc = fi_getname(&channel->endpoint->fid, address, &length);

	if (rc)
		return error_from_fabric(error, rc, "read the endpoint's address");
	for (size_t i = 0; i < length; i++)
		text_addf(&digits, "%02x", address[i]);
	said->address = digits.data;
	snprintf(said->base, sizeof(said->base), "%jx",
		 by_address ? (uintmax_t)(uintptr_t)channel->base : 0);
	snprintf(said->key, sizeof(said->key), "%jx", (uintmax_t)fi_mr_key(channel->region));
	return 0;
}

int introduction_write(const struct run *run, struct end_reply *reply, struct error *error)
{
	const struct network *network = run->state;
	auto_struct(introduction) own = describe(network);

	for (unsigned int i = 0; i < network->streams; i++)
		if (describe_channel(&network->channel[i], list_append(&own.channels), error) < 0)
			return -EIO;
	reply->introduction = to_json(introduction, &own);
	return 0;
}

static int check_match(const struct network *network, const struct introduction *other,
		       struct error *error)
{
	const struct introduction own = describe(network);

	if (strcmp(own.provider, other->provider) != 0 || own.protocol != other->protocol)
		return error_set(
			error, EPROTONOSUPPORT,
			"this end has the provider %s of libfabric %s, and the other %s of "
			"%s; give both the same provider",
			own.provider, own.version, other->provider, other->version);
	if (own.address_format != other->address_format)
		return error_set(error, EAFNOSUPPORT, "the ends have addresses of different kinds");
	if (own.depth != other->depth)
		return error_set(error, ERANGE,
				 "the queues allow a depth of %u at this end and %u at the other; "
				 "set depth to the lower",
				 own.depth, other->depth);
	if (other->channels.count != network->streams)
		return error_set(error, EPROTO,
				 "the other end has not one endpoint for each stream");
	return 0;
}

/* The provider takes no length. What follows the address is zeroes, which also end a string. */
static bool parse_address(const char *digits, uint8_t address[LONGEST_ADDRESS + 1])
{
	size_t length = strlen(digits);

	if (!length || length % 2 || length / 2 > LONGEST_ADDRESS ||
	    digits[strspn(digits, "0123456789abcdef")])
		return false;
	for (size_t i = 0; i < length / 2; i++)
		address[i] = (uint8_t)strtoul((char[]){ digits[2 * i], digits[2 * i + 1], '\0' },
					      NULL, 16);
	return true;
}

static int meet(struct channel *channel, const struct channel_introduction *said,
		struct error *error)
{
	const struct network *network = channel->network;
	union {
		uint8_t bytes[LONGEST_ADDRESS + 1];
		union address ip;
	} address = { 0 };

	if (!parse_address(or_empty(said->address), address.bytes))
		return error_set(error, EPROTO, "the other end's address cannot be read");
	if (provider_uses_ip(network->info) && address_is_link_local(&address.ip))
		address.ip.v6.sin6_scope_id = if_nametoindex(network->site.device);
	if (fi_av_insert(channel->addresses, &address, 1, &channel->other, 0, NULL) != 1)
		return error_set(error, EHOSTUNREACH, "%s refuses the other end's address",
				 network_provider(network));
	channel->far_base = strtoull(said->base, NULL, 16);
	channel->far_key = strtoull(said->key, NULL, 16);
	return 0;
}

int introduction_read(struct run *run, json_object *message, struct end_reply *reply,
		      struct error *error)
{
	struct network *network = run->state;
	auto_struct(introduction) other = { 0 };
	int rc;

	if (network->introduced)
		return 0;
	if (!message)
		return error_set(error, EPROTO, "the other end has not given its address");
	from_json(introduction, message, &other);
	rc = check_match(network, &other, error);
	for (unsigned int i = 0; i < network->streams && !rc; i++)
		rc = meet(&network->channel[i], &other.channels.item[i], error);
	network->introduced = !rc;
	return rc;
}
