#include "import/arguments.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>

#include "common/file.h"
#include "common/text.h"

#define MOST_TEXTS 1000
#define LONGEST_TEXT 200
#define LONGEST_CLUSTER 8

enum use {
	IGNORED,  /* it does not change a result, or each row shows it */
	OTHER,    /* it has no setting of its own */
	GIVEN,    /* see option_set() */
	OBSERVED, /* see option_observe() */
	SWITCH,   /* given, as 0 or 1 */
	DECIMAL,  /* given, with K for 1000 */
	BINARY,   /* given, with K for 1024 */
	THREADS,  /* "SENDERS:RECEIVERS" or "RECEIVERS" */
};

/* Members of struct arguments, in the place of an option. */
enum { BLOCK = OPTION_COUNT, RATE, SCTP };

static const char launcher[] = "launcher";

/* The first row that fits counts. A name that takes a value ends with a colon. */
static const struct flag {
	const char *programs, *names;
	enum use use;
	int option;
	const char *text; /* the default value, or what a flag without a value stands for */
} flags[] = {
	{ launcher,
	  "-n: -np: --np: --ntasks: -N: --nodes: --ntasks-per-node: -ppn: --ppn: -npernode: "
	  "--npernode: -H: -host: --host: -hosts: --hosts: -hostfile: --hostfile: -machinefile: "
	  "--machinefile: -f: -w: --nodelist: -x: --export: -genv: -env: -J: --job-name: --jobid: "
	  "-o: --output: -e: --error: -t: --time: -A: --account: -l --label --tag-output -u "
	  "--unbuffered -v --verbose --allow-run-as-root",
	  IGNORED, 0, "" },

	{ "iperf3",
	  "-c: --client: -s --server -p: --port: --cport: -f: --format: -i: --interval: -V "
	  "--verbose -J --json --json-stream --json-stream-full-output --logfile: --forceflush "
	  "--timestamps -d --debug -D --daemon -1 --one-off -I: --pidfile: -t: --time: -n: "
	  "--bytes: -k: --blockcount: -O: --omit: -T: --title: --extra-data: --get-server-output "
	  "--connect-timeout: --rcv-timeout: --snd-timeout: --idle-timeout: --username: "
	  "--rsa-public-key-path: -u --udp -P: --parallel: --bidir",
	  IGNORED, 0, "" },
	{ "iperf3", "-R --reverse", OTHER, 0, "" },
	{ "iperf3", "-l: --length:", BINARY, BLOCK, "" },
	{ "iperf3", "-b: --bitrate: --bandwidth:", DECIMAL, RATE, "" },
	{ "iperf3", "--sctp", DECIMAL, SCTP, "1" },
	{ "iperf3", "-w: --window:", BINARY, OPTION_SOCKET_BUFFER, "" },
	{ "iperf3", "-M: --set-mss:", BINARY, OPTION_MSS, "" },
	{ "iperf3", "-S: --tos:", DECIMAL, OPTION_TOS, "" },
	{ "iperf3", "--fq-rate:", DECIMAL, OPTION_FQ_RATE, "" },
	{ "iperf3", "--gsro", GIVEN, OPTION_OFFLOAD, "yes" },
	{ "iperf3", "-C: --congestion: --linux-congestion:", OBSERVED, OPTION_CONGESTION, "cubic" },

	{ "osu_*",
	  "-m: --message-size: -i: --iterations: -x: --warmup: -M: --mem-limit: -f --full -z "
	  "--tail-lat -R: --print-rate: -V --vary-window -d: --accelerator: -G: --graph:",
	  IGNORED, 0, "" },
	{ "osu_*", "-T: --type:", OTHER, 0, "mpi_char" },
	{ "osu_*", "-b: --buffer-num:", OTHER, 0, "single" },
	{ "osu_*", "-W: --window-size:", GIVEN, OPTION_WINDOW, "64" },
	{ "osu_*", "-D: --ddt:", GIVEN, OPTION_DERIVED_TYPE, "" },
	{ "osu_get_acc_latency", "-w: --win-options:", OBSERVED, OPTION_WINDOW_CREATION, "create" },
	{ "osu_get_acc_latency", "-s: --sync-option:", OBSERVED, OPTION_SYNC, "lock" },
	{ "osu_put_bibw", "-s: --sync-option:", GIVEN, OPTION_SYNC, "pscw" },
	{ "osu_*", "-s: --sync-option:", GIVEN, OPTION_SYNC, "flush" },
	{ "osu_*", "-w: --win-options:", GIVEN, OPTION_WINDOW_CREATION, "allocate" },
	{ "osu_latency_m[tp]", "-t: --num_threads: --num_processes:", THREADS, 0, "" },

	{ "*_perf*",
	  "-b: --minbytes: -e: --maxbytes: -i: --stepbytes: -f: --stepfactor: -n: --iters: -w: "
	  "--warmup_iters: -N: --run_cycles: -c: --check: -o: --op: -d: --datatype: -r: --root: "
	  "-T: --timeout: -S: --report_timestamps: -J: --output_file: -p: --parallel_init:",
	  IGNORED, 0, "" },
	{ "*_perf*", "-a: --average:", OTHER, 0, "1" },
	{ "*_perf*", "-R: --local_register:", OTHER, 0, "0" },
	{ "*_perf*", "-t: --nthreads:", OBSERVED, OPTION_THREADS, "1" },
	{ "*_perf*", "-g: --ngpus:", OBSERVED, OPTION_GPUS_PER_THREAD, "1" },
	{ "*_perf*", "-m: --agg_iters:", GIVEN, OPTION_AGGREGATED, "1" },
	{ "*_perf*", "-G: --cudagraph:", GIVEN, OPTION_GRAPH, "0" },
	{ "*_perf*", "-u: --unalign:", GIVEN, OPTION_UNALIGNED, "0" },
	{ "*_perf*", "-z: --blocking:", SWITCH, OPTION_BLOCKING, "0" },
	{ "*_perf*", "-C: --report_cputime:", SWITCH, OPTION_CPU_TIME, "0" },

	{ "ib_*",
	  "-p: --port: -s: --size: -a --all -n: --iters: -D: --duration: -f: --margin: -F "
	  "--CPU-freq -N --noPeak -H -U --report_gbits --report-both --run_infinitely --output: "
	  "--out_json --out_json_file: --cpu_util --perform_warm_up",
	  IGNORED, 0, "" },
	{ "ib_*", "-q: --qp:", OTHER, 0, "1" },
	{ "ib_*", "-c: --connection:", OTHER, 0, "RC" },
	{ "ib_*", "-i: --ib-port:", OTHER, 0, "1" },
	{ "ib_*", "-b --bidirectional", OTHER, 0, "" },
	{ "ib_*", "-R --rdma_cm", OTHER, 0, "" },
	{ "ib_*", "-A: --atomic_type:", GIVEN, OPTION_ATOMIC, "FETCH_AND_ADD" },
	{ "ib_*", "--write_with_imm --send_with_imm", GIVEN, OPTION_IMMEDIATE, "yes" },
	{ "ib_*", "-g --mcg", GIVEN, OPTION_MULTICAST, "yes" },
	{ "ib_*", "-v --mac_fwd", GIVEN, OPTION_FORWARDING, "yes" },
	{ "ib_*", "-e --events", GIVEN, OPTION_EVENTS, "yes" },
	{ "ib_*", "-l: --post_list:", GIVEN, OPTION_POST_LIST, "1" },
	{ "ib_*", "--recv_post_list:", GIVEN, OPTION_RECV_POST_LIST, "1" },
	{ "ib_*_lat", "-t: --tx-depth:", GIVEN, OPTION_TX_DEPTH, "1" },
	{ "ib_*", "-t: --tx-depth:", GIVEN, OPTION_TX_DEPTH, "128" },
	{ "ib_*", "-r: --rx-depth:", OBSERVED, OPTION_RX_DEPTH, "512" },
	{ "ib_*_lat", "-I: --inline_size:", OBSERVED, OPTION_INLINE, "" },
	{ "ib_*", "-I: --inline_size:", GIVEN, OPTION_INLINE, "0" },
	{ "ib_*", "-o: --outs:", OBSERVED, OPTION_OUTSTANDING_READS, "16" },
	{ "ib_*", "-Q: --cq-mod:", OBSERVED, OPTION_CQ_MODERATION, "" },
	{ "ib_*", "--cqe_poll:", OBSERVED, OPTION_CQ_POLL, "" },
	{ "ib_*", "--use-srq", GIVEN, OPTION_SRQ, "ON" },
	{ "ib_*", "-O --dualport", GIVEN, OPTION_DUAL_PORT, "ON" },
	{ "ib_*", "--disable_pcie_relaxed", GIVEN, OPTION_RELAXED_ORDERING, "OFF" },
	{ "ib_*", "--no_lock", GIVEN, OPTION_LOCK_FREE, "ON" },
	{ "ib_*", "--use_old_post_send", OBSERVED, OPTION_WR_API, "OFF" },
	{ "ib_*", "--no_enhanced_reorder", OBSERVED, OPTION_ENHANCED_REORDER, "OFF" },
	{ "ib_*", "--aes_block_size:", GIVEN, OPTION_ENCRYPTION_BLOCK, "" },
	{ "ib_*",
	  "--use_cuda_dmabuf --use_rocm_dmabuf --use_musa_dmabuf --use_neuron_dmabuf "
	  "--use_mlu_dmabuf",
	  GIVEN, OPTION_DMABUF, "yes" },
	{ "ib_*", "-S: --sl:", GIVEN, OPTION_SERVICE_LEVEL, "0" },
	{ "ib_*", "-m: --mtu:", OBSERVED, OPTION_MTU, "4096" },
	{ "ib_*", "--force-link:", OBSERVED, OPTION_LINK, "" },
	{ "ib_*", "-d: --ib-dev:", OBSERVED, OPTION_DEVICE, "" },
	{ "ib_*", "-T: --tos:", GIVEN, OPTION_TOS, "0" },
	{ "ib_*", "--rate_limit:", GIVEN, OPTION_RATE_LIMIT, "" },
	{ "ib_*", "--odp", GIVEN, OPTION_ODP, "yes" },

	{ "@(shmem_*|!(osu_*)_latency)",
	  "-b: --min_size: -e: --max_size: -f: --step: -i: --iters:", IGNORED, 0, "" },
};

struct scan {
	struct arguments *arguments;
	const char *program;
	struct names unknown;
};

static bool is_for(const struct flag *flag, const char *program)
{
	return !fnmatch(flag->programs, program, FNM_EXTMATCH);
}

static const struct flag *find_flag(const char *program, const char *name, size_t length,
				    bool *has_value)
{
	for (const struct flag *flag = flags; flag < flags + ARRAY_SIZE(flags); flag++) {
		for (const char *at = flag->names; at; at = strchr(at, ' ')) {
			at += *at == ' ';
			if (strncmp(at, name, length) != 0 || !strchr(": ", at[length]) ||
			    !is_for(flag, program))
				continue;
			*has_value = at[length] == ':';
			return flag;
		}
	}
	return NULL;
}

/* Returns whether @text was no more than a quantity. */
static bool take_quantity(struct arguments *arguments, const struct flag *flag, const char *text)
{
	static const char prefixes[] = "kmgt";
	uint64_t *members[] = { &arguments->block, &arguments->rate, &arguments->sctp };
	char *end;
	double value = strtod(text, &end);
	const char *prefix = *end ? strchr(prefixes, tolower((uint8_t)*end)) : NULL;

	if (prefix)
		value *= pow(flag->use == BINARY ? 1024 : 1000, (double)(prefix - prefixes + 1));
	if (!(value >= 0 && value < 1e15))
		return false;
	if (flag->option >= BLOCK)
		*members[flag->option - BLOCK] = (uint64_t)value;
	else
		option_set_count(&arguments->options, flag->option, (uint64_t)value, 0);
	return !end[prefix != NULL];
}

/* Returns false if no setting holds all that it says. */
static bool take(struct arguments *arguments, const struct flag *flag, const char *value,
		 const char *standard)
{
	struct tool_options *options = &arguments->options;
	const char *colon = strchr(value, ':');

	if (flag->use == IGNORED || strchr(value, '$'))
		return flag->use == IGNORED;
	switch (flag->use) {
	case GIVEN:
	case SWITCH:
		option_set(options, flag->option,
			   flag->use == SWITCH && !strcmp(value, "1") ? "yes" : value, standard);
		return strlen(value) < OPTION_SIZE;
	case OBSERVED:
		option_observe(options, flag->option, value, standard);
		return strlen(value) < OPTION_SIZE;
	case THREADS:
		option_set_count(options, OPTION_SENDERS, colon ? text_count(value) : 0, 1);
		option_set_count(options, OPTION_RECEIVERS, text_count(colon ? colon + 1 : value),
				 2);
		return true;
	case OTHER:
		return *value && !strcasecmp(value, standard);
	default:
		return take_quantity(arguments, flag, value);
	}
}

/* The words that follow an unknown option may be its values. Returns the last of them. */
static size_t take_unknown(struct scan *scan, const char *option, const struct words *words,
			   size_t at)
{
	auto_text struct text text = { 0 };

	/* A NAME=VALUE may be a variable; see read_variables(). */
	text_add_bytes(&text, option,
		       strlen(option) - strlen(text_after(text_after(option, "="), "=")));
	while (!strchr(option, '=') && at + 1 < words->count && *words->word[at + 1] != '-' &&
	       !strchr(words->word[at + 1], '='))
		text_addf(&text, "%c%s", strchr(text.data, '=') ? ':' : '=', words->word[++at]);
	names_add(&scan->unknown, text.data);
	return at;
}

/* "--rate=1", "--rate 1", "-np 2", "-b1" or "-ub 1". Returns the last word that it has used. */
static size_t read_option(struct scan *scan, const struct words *words, size_t at)
{
	for (char *word = words->word[at]; word[1];) {
		size_t length = strcspn(word, "=");
		bool has_value;
		const struct flag *flag = find_flag(scan->program, word, length, &has_value);
		const char *value;

		if (!flag && word[1] != '-' &&
		    (scan->program != launcher || isdigit((uint8_t)word[2])))
			flag = find_flag(scan->program, word, length = 2, &has_value);
		if (!flag)
			return take_unknown(scan, word, words, at);
		word += length;
		value = !has_value ? flag->text
			: *word    ? word + (*word == '=')
				   : words_at(words, ++at);
		if (!take(scan->arguments, flag, value, has_value ? flag->text : ""))
			names_addf(&scan->unknown, "%.*s%s%s", (int)strcspn(flag->names, ": "),
				   flag->names, has_value ? "=" : "", has_value ? value : "");
		if (has_value || !*word || *word == '=')
			break;
		*--word = '-';
		if (word - words->word[at] > LONGEST_CLUSTER)
			return take_unknown(scan, word, words, at);
	}
	return at;
}

/* Only the variables of communication libraries are taken: others may hold secrets. */
static void read_variables(struct scan *scan, const char *word)
{
	static const char wanted[] =
		"@(NCCL|RCCL|NVSHMEM|UCX|FI|OMPI|MPICH|MV2|I_MPI|CUDA|HSA)_!(*DEBUG*|*LOG*)=*";
	auto_free char *copy = must_strdup(skip_phrase(word, "--export=") ?: word);

	for (char *rest = copy, *variable; (variable = strsep(&rest, ","));)
		if (strlen(variable) < LONGEST_TEXT && !fnmatch(wanted, variable, FNM_EXTMATCH))
			names_add(&scan->unknown, variable);
}

static void read_options(struct scan *scan, const char *program, const struct words *words)
{
	scan->program = program;
	for (size_t at = 0; at < words->count; at++)
		if (*words->word[at] == '-')
			at = read_option(scan, words, at);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static void observe_unknown(struct scan *scan, struct pairs *texts)
{
	auto_text struct text text = { 0 };
	char hash[OPTION_SIZE], word[LONGEST_TEXT];

	if (!scan->unknown.count)
		return;
	qsort(scan->unknown.name, scan->unknown.count, sizeof(char *), compare_names);
	for (size_t i = 0; i < scan->unknown.count; i++)
		text_addf(&text, "%s%s", i ? "," : "", scan->unknown.name[i]);
	snprintf(hash, sizeof(hash), "x%012jx", (uintmax_t)text_hash(text.data) >> 16);
	option_observe(&scan->arguments->options, OPTION_ARGUMENTS, hash, "");
	setting_word(word, sizeof(word), text.data);
	if (texts->count < MOST_TEXTS && text.length < sizeof(word))
		pairs_set(texts, hash, word);
}

void arguments_read(struct arguments *arguments, const struct words *before, const char *program,
		    const struct words *after, struct pairs *texts)
{
	struct scan scan = { .arguments = arguments };

	/* Unlike output, a command line shows an option by leaving it out, too. */
	option_observe(&arguments->options, OPTION_ARGUMENTS, NOT_GIVEN, NOT_GIVEN);
	for (const struct flag *flag = flags; flag < flags + ARRAY_SIZE(flags); flag++)
		if (flag->use == OBSERVED && is_for(flag, program))
			option_observe(&arguments->options, flag->option, NOT_GIVEN, NOT_GIVEN);
	for (size_t at = 0; at < before->count; at++)
		read_variables(&scan, before->word[at]);
	read_options(&scan, launcher, before);
	read_options(&scan, program, after);
	observe_unknown(&scan, texts);
	names_free(&scan.unknown);
}
