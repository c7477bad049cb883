/*
 * The options of other tools that change a result. Unlike a trait, an option is a setting of a cell
 * only if it is not the tool's default, so a cell of default options has none.
 */
#pragma once

#include "common/json.h"
#include "import/words.h"

/* In the order of a cell's name, which stored histories depend on: add at the end. */
enum tool_option {
	OPTION_ATOMIC,
	OPTION_IMMEDIATE,
	OPTION_MULTICAST,
	OPTION_FORWARDING,
	OPTION_EVENTS,
	OPTION_POST_LIST,
	OPTION_RECV_POST_LIST,
	OPTION_TX_DEPTH,
	OPTION_RX_DEPTH,
	OPTION_INLINE,
	OPTION_OUTSTANDING_READS,
	OPTION_CQ_MODERATION,
	OPTION_CQ_POLL,
	OPTION_SRQ,
	OPTION_DUAL_PORT,
	OPTION_RELAXED_ORDERING,
	OPTION_LOCK_FREE,
	OPTION_WR_API,
	OPTION_ENHANCED_REORDER,
	OPTION_ENCRYPTION_BLOCK,
	OPTION_DMABUF,
	OPTION_SERVICE_LEVEL,
	OPTION_MTU,
	OPTION_LINK,
	OPTION_DEVICE,
	OPTION_TOS,
	OPTION_MSS,
	OPTION_SOCKET_BUFFER,
	OPTION_CONGESTION,
	OPTION_FQ_RATE,
	OPTION_OFFLOAD,
	OPTION_SENT_RATE,
	OPTION_PARALLEL,
	OPTION_COUNTED_BY,
	OPTION_WINDOW,
	OPTION_WINDOW_CREATION,
	OPTION_SYNC,
	OPTION_SENDERS,
	OPTION_RECEIVERS,
	OPTION_DERIVED_TYPE,
	OPTION_GROUPS,
	OPTION_GROUP_NODES,
	OPTION_THREADS,
	OPTION_GPUS_PER_THREAD,
	OPTION_AGGREGATED,
	OPTION_GRAPH,
	OPTION_UNALIGNED,
	OPTION_BLOCKING,
	OPTION_CPU_TIME,
	OPTION_RATE_LIMIT,
	OPTION_ODP,
	OPTION_ARGUMENTS, /* all of a command line that has no option of its own */
	OPTION_COUNT
};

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

/* Adds the options that @bits has to the @settings of a cell. */
void options_put(const struct tool_options *options, uint64_t bits, json_object *settings);

/* The name of a cell is words, of which each is a setting. This pads @word with zeros. */
void setting_word(char *word, size_t size, const char *value);
