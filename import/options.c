#include "import/options.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "common/text.h"

static_assert(OPTION_COUNT <= 64, "each option is a bit of a word");

static const char *const names[OPTION_COUNT] = {
	[OPTION_ATOMIC] = "atomic",
	[OPTION_IMMEDIATE] = "immediate",
	[OPTION_MULTICAST] = "multicast",
	[OPTION_FORWARDING] = "forwarding",
	[OPTION_EVENTS] = "events",
	[OPTION_POST_LIST] = "post_list",
	[OPTION_RECV_POST_LIST] = "recv_post_list",
	[OPTION_TX_DEPTH] = "tx_depth",
	[OPTION_RX_DEPTH] = "rx_depth",
	[OPTION_INLINE] = "inline",
	[OPTION_OUTSTANDING_READS] = "outstanding_reads",
	[OPTION_CQ_MODERATION] = "cq_moderation",
	[OPTION_CQ_POLL] = "cq_poll",
	[OPTION_SRQ] = "srq",
	[OPTION_DUAL_PORT] = "dual_port",
	[OPTION_RELAXED_ORDERING] = "relaxed_ordering",
	[OPTION_LOCK_FREE] = "lock_free",
	[OPTION_WR_API] = "wr_api",
	[OPTION_ENHANCED_REORDER] = "enhanced_reorder",
	[OPTION_ENCRYPTION_BLOCK] = "encryption_block",
	[OPTION_DMABUF] = "dmabuf",
	[OPTION_SERVICE_LEVEL] = "service_level",
	[OPTION_MTU] = "mtu",
	[OPTION_LINK] = "link",
	[OPTION_DEVICE] = "device",
	[OPTION_TOS] = "tos",
	[OPTION_MSS] = "mss",
	[OPTION_SOCKET_BUFFER] = "socket_buffer",
	[OPTION_CONGESTION] = "congestion",
	[OPTION_FQ_RATE] = "fq_rate",
	[OPTION_OFFLOAD] = "offload",
	[OPTION_SENT_RATE] = "sent_rate",
	[OPTION_PARALLEL] = "parallel",
	[OPTION_COUNTED_BY] = "counted_by",
	[OPTION_WINDOW] = "window",
	[OPTION_WINDOW_CREATION] = "window_creation",
	[OPTION_SYNC] = "sync",
	[OPTION_SENDERS] = "senders",
	[OPTION_RECEIVERS] = "receivers",
	[OPTION_DERIVED_TYPE] = "derived_type",
	[OPTION_GROUPS] = "groups",
	[OPTION_GROUP_NODES] = "group_nodes",
	[OPTION_THREADS] = "threads",
	[OPTION_GPUS_PER_THREAD] = "gpus_per_thread",
	[OPTION_AGGREGATED] = "aggregated",
	[OPTION_GRAPH] = "graph",
	[OPTION_UNALIGNED] = "unaligned",
	[OPTION_BLOCKING] = "blocking",
	[OPTION_CPU_TIME] = "cpu_time",
	[OPTION_RATE_LIMIT] = "rate_limit",
	[OPTION_ODP] = "odp",
	[OPTION_ARGUMENTS] = "arguments",
};

const char *option_name(enum tool_option option)
{
	return names[option];
}

void setting_word(char *word, size_t size, const char *value)
{
	size_t length = strnlen(value, size - 1);

	for (size_t i = 0; i < length; i++)
		word[i] = (char)((uint8_t)value[i] <= ' ' || (uint8_t)value[i] > '~' ? '_'
										     : value[i]);
	memset(word + length, 0, size - length);
}

static void store(struct tool_options *options, enum tool_option option, const char *value,
		  uint64_t *bits)
{
	uint64_t bit = UINT64_C(1) << option;

	options->given &= ~bit;
	options->observed &= ~bit;
	options->usual &= ~bit;
	*bits |= *value ? bit : 0;
	setting_word(options->value[option], OPTION_SIZE, value);
}

void option_set(struct tool_options *options, enum tool_option option, const char *value,
		const char *standard)
{
	if (*value)
		store(options, option, strcmp(value, standard) != 0 ? value : "", &options->given);
}

void option_set_count(struct tool_options *options, enum tool_option option, uint64_t count,
		      uint64_t standard)
{
	char value[24];

	snprintf(value, sizeof(value), "%.0ju", (uintmax_t)count);
	option_set(options, option, value, count == standard ? value : "");
}

void option_set_flag(struct tool_options *options, enum tool_option option, bool on)
{
	option_set(options, option, on ? "yes" : "", "");
}

void option_observe(struct tool_options *options, enum tool_option option, const char *value,
		    const char *usual)
{
	if (!*value)
		return;
	store(options, option, value, &options->observed);
	if (!strcmp(value, usual))
		options->usual |= UINT64_C(1) << option;
}

void option_observe_count(struct tool_options *options, enum tool_option option, uint64_t count,
			  uint64_t usual)
{
	char value[24];

	snprintf(value, sizeof(value), "%ju", (uintmax_t)count);
	option_observe(options, option, value, count == usual ? value : "");
}

void options_put(const struct tool_options *options, uint64_t bits, json_object *settings)
{
	for (enum tool_option option = 0; option < OPTION_COUNT; option++) {
		const char *value = options->value[option];

		if (!option_is_in(bits, option))
			continue;
		if (value[strspn(value, "0123456789")])
			json_put_string(settings, names[option], value);
		else
			json_put_u64(settings, names[option], text_count(value));
	}
}
