/*
 * The options of other tools that change a result. Unlike a trait, an option is a setting of a cell
 * only if it is not the tool's default, so a cell of default options has none.
 */
#pragma once

#include "import/words.h"
#include "results/identity.h"

/*
 * In the order of a cell's name, which stored histories depend on: add at the end. ARGUMENTS is all
 * of a command line that has no option of its own.
 */
/* clang-format off */
#define TOOL_OPTIONS(X) \
	X(ATOMIC, atomic) X(IMMEDIATE, immediate) X(MULTICAST, multicast) \
	X(FORWARDING, forwarding) X(EVENTS, events) X(POST_LIST, post_list) \
	X(RECV_POST_LIST, recv_post_list) X(TX_DEPTH, tx_depth) X(RX_DEPTH, rx_depth) \
	X(INLINE, inline) X(OUTSTANDING_READS, outstanding_reads) \
	X(CQ_MODERATION, cq_moderation) X(CQ_POLL, cq_poll) X(SRQ, srq) X(DUAL_PORT, dual_port) \
	X(RELAXED_ORDERING, relaxed_ordering) X(LOCK_FREE, lock_free) X(WR_API, wr_api) \
	X(ENHANCED_REORDER, enhanced_reorder) X(ENCRYPTION_BLOCK, encryption_block) \
	X(DMABUF, dmabuf) X(SERVICE_LEVEL, service_level) X(MTU, mtu) X(LINK, link) \
	X(DEVICE, device) X(TOS, tos) X(MSS, mss) X(SOCKET_BUFFER, socket_buffer) \
	X(CONGESTION, congestion) X(FQ_RATE, fq_rate) X(OFFLOAD, offload) \
	X(SENT_RATE, sent_rate) X(PARALLEL, parallel) X(COUNTED_BY, counted_by) \
	X(WINDOW, window) X(WINDOW_CREATION, window_creation) X(SYNC, sync) X(SENDERS, senders) \
	X(RECEIVERS, receivers) X(DERIVED_TYPE, derived_type) X(GROUPS, groups) \
	X(GROUP_NODES, group_nodes) X(THREADS, threads) X(GPUS_PER_THREAD, gpus_per_thread) \
	X(AGGREGATED, aggregated) X(GRAPH, graph) X(UNALIGNED, unaligned) X(BLOCKING, blocking) \
	X(CPU_TIME, cpu_time) X(RATE_LIMIT, rate_limit) X(ODP, odp) X(ARGUMENTS, arguments)

#define OPTION_ID(id, name) OPTION_##id,

enum tool_option { TOOL_OPTIONS(OPTION_ID) OPTION_COUNT };
/* clang-format on */

#define OPTION_SIZE 16

/* The value of an observed option that a command line leaves out. */
#define NOT_GIVEN "default"

/* Starts zeroed. Only the functions below write it, so equal options are equal bytes. */
struct tool_options {
	uint64_t given;    /* a bit for each that is not the default */
	uint64_t observed; /* likewise, for each whose default the output does not tell */
	uint64_t usual;    /* of those, the ones that have the commonest default */
	char value[OPTION_COUNT][OPTION_SIZE];
};

const char *option_name(enum tool_option option);

/* The tool's default, @standard, unsets it. "", 0 and false say nothing, and leave it as it is. */
void option_set(struct tool_options *options, enum tool_option option, const char *value,
		const char *standard);
void option_set_count(struct tool_options *options, enum tool_option option, uint64_t count,
		      uint64_t standard);
void option_set_flag(struct tool_options *options, enum tool_option option, bool on);

/*
 * For an option whose default depends on the host, the device or the release, as the MTU does. It
 * becomes a setting only where the runs of one import differ in it, and is not @usual.
 */
void option_observe(struct tool_options *options, enum tool_option option, const char *value,
		    const char *usual);
void option_observe_count(struct tool_options *options, enum tool_option option, uint64_t count,
			  uint64_t usual);

static inline bool option_is_in(uint64_t bits, enum tool_option option)
{
	return bits >> option & 1;
}

/* Adds the options that @bits has to the settings of a cell. */
void options_put(const struct tool_options *options, uint64_t bits, struct identity *identity);

/* Unless @value is empty. It is a number in JSON if it may be, and has only digits. */
void setting_put(struct identity *identity, const char *name, const char *value,
		 bool may_be_number);

/* The name of a cell is words, of which each is a setting. This pads @word with zeros. */
void setting_word(char *word, size_t size, const char *value);
