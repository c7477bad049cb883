#include "import/perftest_options.h"

#include <ctype.h>

#include "import/words.h"

struct token field_in(const char *text, const char *key)
{
	struct token field = { "" };

	for (const char *at = text; (at = strstr(at, key)); at++) {
		const char *rest = at + strlen(key);

		rest += strspn(rest, "\" \t");
		if (*rest != ':' || (at > text && (isalnum((uint8_t)at[-1]) || at[-1] == '_')))
			continue;
		rest += 1 + strspn(rest + 1, "\" \t");
		memcpy(field.text, rest, MIN(strcspn(rest, "\", \t\r\n}"), sizeof(field.text) - 1));
		break;
	}
	return field;
}

/* JSON has the keys of the text, with '_' for each blank and hyphen. */
static struct token setting_in(const char *text, const char *key)
{
	struct token field = field_in(text, key);
	char spelt[TRAIT_SIZE];

	if (*field.text || !strpbrk(key, " -"))
		return field;
	text_copy(spelt, sizeof(spelt), key);
	for (char *gap = spelt; (gap = strpbrk(gap, " -"));)
		*gap = '_';
	return field_in(text, spelt);
}

/* With an @option's default, or where that depends on the device or the release, its commonest. */
static const struct setting_line {
	const char *key;
	enum tool_option option;
	const char *standard;
	bool observed;
} setting_lines[] = {
	{ "Dual-port", OPTION_DUAL_PORT, "OFF", false },
	{ "Device", OPTION_DEVICE, "", true },
	{ "Using SRQ", OPTION_SRQ, "OFF", false },
	{ "PCIe relax order", OPTION_RELAXED_ORDERING, "ON", false },
	{ "Lock-free", OPTION_LOCK_FREE, "OFF", false },
	{ "ibv_wr* API", OPTION_WR_API, "ON", true },
	{ "ibv_wr API", OPTION_WR_API, "ON", true },
	{ "Using Enhanced Reorder", OPTION_ENHANCED_REORDER, "OFF", true },
	{ "TX depth", OPTION_TX_DEPTH, "128", false },
	{ "RX depth", OPTION_RX_DEPTH, "512", true },
	{ "Recv Post List", OPTION_RECV_POST_LIST, "1", false },
	{ "Post List", OPTION_POST_LIST, "1", false },
	{ "Block Size", OPTION_ENCRYPTION_BLOCK, "", false },
	{ "CQ Moderation", OPTION_CQ_MODERATION, "", true },
	{ "CQE Poll Batch", OPTION_CQ_POLL, "Dynamic", true },
	{ "Mtu", OPTION_MTU, "4096", true },
	{ "Link type", OPTION_LINK, "", true },
	{ "Max inline data", OPTION_INLINE, "0", false },
	{ "Outstand reads", OPTION_OUTSTANDING_READS, "16", true },
	{ "TOS", OPTION_TOS, "0", false },
};

/* Some defaults follow from the kind of test. */
static struct setting_line adapt(struct setting_line line, const struct row *run, const char *value)
{
	const char *protocol = run->trait[TRAIT_PROTOCOL];

	if (line.option == OPTION_SRQ && (!strcmp(protocol, "XRC") || !strcmp(protocol, "DC"))) {
		line.standard = "ON";
		line.observed = true;
	} else if (line.option == OPTION_INLINE && is_named(run, "_lat")) {
		line.standard = is_named(run, "_send_") ? "236" : "220";
		line.observed = true;
	} else if (line.option == OPTION_TX_DEPTH) {
		line.standard = is_named(run, "_lat") ? "1" : "128";
		/* Early releases had 300, and 50 for latencies. */
		line.observed = !strcmp(value, line.standard) ||
				!strcmp(value, is_named(run, "_lat") ? "50" : "300");
	}
	return line;
}

static void read_option(struct row *run, const char *text, const struct setting_line *known)
{
	struct token field = setting_in(text, known->key);
	struct setting_line line;

	/* "4096[B]", or in early releases "4096B" */
	if (isdigit((uint8_t)*field.text) && known->option != OPTION_DEVICE)
		field.text[strspn(field.text, "0123456789")] = '\0';
	if (!*field.text || !strcmp(field.text, "Unsupported"))
		return;
	/* "Recv Post List" ends with the same key. */
	if (known->option == OPTION_POST_LIST && skip_phrase(text, "Recv"))
		return;
	line = adapt(*known, run, field.text);
	if (line.observed)
		option_observe(&run->options, line.option, field.text, line.standard);
	else
		option_set(&run->options, line.option, field.text, line.standard);
}

static bool names_a_gpu(const char *text)
{
	return !strcmp(setting_in(text, "Use ROCm memory").text, "ON") ||
	       !strcmp(setting_in(text, "Use MUSA memory").text, "ON") ||
	       isdigit((uint8_t)*field_in(text, "cuda_device").text);
}

void perftest_read_options(struct row *run, const char *text)
{
	struct token queues = setting_in(text, "Number of qps");
	struct token connection = setting_in(text, "Connection type");

	if (*queues.text)
		row_set_count(run, TRAIT_STREAMS, text_count(queues.text));
	if (*connection.text)
		row_set(run, TRAIT_PROTOCOL, connection.text);
	if (names_a_gpu(text))
		row_set(run, TRAIT_MEMORY, "gpu");
	if (strstr(text, "Test with events"))
		option_set_flag(&run->options, OPTION_EVENTS, true);
	for (size_t i = 0; i < ARRAY_SIZE(setting_lines); i++)
		read_option(run, text, &setting_lines[i]);
}
