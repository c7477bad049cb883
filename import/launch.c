#include "import/launch.h"

#include <ctype.h>
#include <fnmatch.h>

#include "common/file.h"
#include "import/words.h"

#define LONGEST_PROMPT 100

static bool is_launcher(const char *word)
{
	const char *name = base_name(word);

	return !strcmp(name, "srun") || !strcmp(name, "mpirun") || !fnmatch("mpiexec*", name, 0);
}

/* NULL if it is no benchmark. */
static const char *tool_of(const char *word)
{
	static const struct {
		const char *pattern, *tool;
	} programs[] = { { "osu_*", "osu" },
			 { "*_perf", "nccl-tests" },
			 { "*_perf_mpi", "nccl-tests" },
			 { "ib_*_bw", "perftest" },
			 { "ib_*_lat", "perftest" },
			 { "*_latency", "nvshmem" },
			 { "shmem_*", "nvshmem" } };
	const char *name = *word == '-' || strchr(word, '=') ? "" : base_name(word);

	for (size_t i = 0; i < ARRAY_SIZE(programs) && strchr(name, '_'); i++)
		if (!fnmatch(programs[i].pattern, name, 0))
			return programs[i].tool;
	return strcmp(name, "iperf3") != 0 ? NULL : "iperf3";
}

static bool is_benchmark(const char *word)
{
	return tool_of(word);
}

bool launch_may_run(const struct launch *launch, const char *tool)
{
	return !strcmp(tool_of(launch->program) ?: tool, tool);
}

/* "$ ", "+ " as of set -x, "me@login:~$ ", or what is left of "[root@login ~]# ". */
static bool has_prompt(const char *line)
{
	size_t length = strcspn(line, " ");

	if (!length || length > LONGEST_PROMPT || !line[length])
		return false;
	if (line[length - 1] == '$' || (length == 1 && strchr("+%", *line)))
		return true;
	return line[length - 1] == '#' && memchr(line, '@', length);
}

static bool starts_a_run(const char *text)
{
	size_t length = strcspn(text, " ");
	char first[LONGEST_LINE];

	if (length >= sizeof(first))
		return false;
	*(char *)mempcpy(first, text, length) = '\0';
	return is_launcher(first) || is_benchmark(first);
}

/* Other prompts end in too many ways, "❯" among them, to be known but by what is typed at them. */
static bool has_run_after_prompt(const char *line)
{
	for (size_t i = 1; i < LONGEST_PROMPT && line[i - 1]; i++) {
		char last = line[i - 1];

		if (line[i] != ' ' || (isascii(last) && !strchr(i > 1 ? "$%#>+" : "", last)))
			continue;
		if (starts_a_run(skip_blanks(line + i)))
			return true;
	}
	return false;
}

bool is_command(const char *line)
{
	/* The name of an environment may come first. */
	if (*line == '(' && strstr(line, ") "))
		line = skip_blanks(strstr(line, ") ") + 1);
	if (has_prompt(line) || has_run_after_prompt(line))
		return true;
	line = skip_blanks(line + (*line == '#'));
	return *skip_blanks(line + strcspn(line, " ")) == '-' && starts_a_run(line);
}

/* "-n 4", "-n4" and "--ntasks=4". Of several the first is the launcher's, and no program's. */
static uint64_t option(const struct words *words, size_t from, size_t to, const char *const *names)
{
	for (size_t i = from; i < to; i++) {
		for (const char *const *name = names; *name; name++) {
			const char *rest = words->word[i] + strlen(*name);

			if (strncmp(words->word[i], *name, strlen(*name)) != 0)
				continue;
			rest = *rest ? rest + (*rest == '=') : words_at(words, i + 1);
			if (*rest && !rest[strspn(rest, "0123456789")])
				return MIN(text_count(rest), UINT32_MAX);
		}
	}
	return 0;
}

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define RANKS_OPTIONS NAMES("-n", "-np", "--np", "--ntasks")

/* mpirun's "-H a:4,b:4". */
static uint64_t count_hosts(const struct words *words, size_t from, size_t to)
{
	struct names hosts = { 0 };
	uint64_t count;

	for (size_t i = from + 1; i < to; i++) {
		const char *flag = words->word[i - 1], *host = words->word[i];

		if (strcmp(flag, "-H") != 0 && fnmatch("-?(-)host?(s)", flag, FNM_EXTMATCH))
			continue;
		/* A variable may hold any number. */
		for (; *host && !strpbrk(words->word[i], "$`["); host += *host == ',') {
			auto_free char *name = must(strndup(host, strcspn(host, ":,")));

			names_add_once(&hosts, name);
			host += strcspn(host, ",");
		}
	}
	count = hosts.count;
	names_free(&hosts);
	return count;
}

/* -N is the number of nodes to srun, and the ranks on each to mpirun. */
static uint64_t mpirun_ranks_per_node(const struct words *words, size_t from, size_t to)
{
	for (size_t i = from; i < to; i++)
		if (!fnmatch("*ppr:[0-9]*:node*", words->word[i], 0))
			return MIN(text_count(strstr(words->word[i], "ppr:") + 4), UINT32_MAX);
	return option(words, from, to, NAMES("-N", "-ppn", "--ppn", "-npernode", "--npernode"));
}

/* "mpirun -n 1 a : -n 1 b" starts two. */
static uint64_t count_further_ranks(const struct words *words, size_t from)
{
	uint64_t ranks = 0;

	for (size_t i = from; i < words->count; i++) {
		size_t end = i + 1;

		if (strcmp(words->word[i], ":") != 0)
			continue;
		while (end < words->count && !is_benchmark(words->word[end]))
			end++;
		ranks += option(words, i, end, RANKS_OPTIONS);
	}
	return ranks;
}

static void count_ranks(struct launch *launch, const struct words *words, size_t from, size_t to)
{
	bool slurm = !strcmp(base_name(words->word[from]), "srun");
	uint64_t each = slurm ? option(words, from, to, NAMES("--ntasks-per-node"))
			      : mpirun_ranks_per_node(words, from, to);

	launch->ranks = option(words, from, to, RANKS_OPTIONS) + count_further_ranks(words, to);
	launch->nodes = slurm ? option(words, from, to, NAMES("-N", "--nodes"))
			      : count_hosts(words, from, words->count);
	if (!launch->ranks)
		launch->ranks = launch->nodes * each;
	else if (!launch->nodes && each)
		launch->nodes = (launch->ranks + each - 1) / each;
}

const char *memory_named(char sender, char receiver)
{
	static const char *const names[3][3] = {
		{ "host", "host-gpu", "host-managed" },
		{ "gpu-host", "gpu", "gpu-managed" },
		{ "managed-host", "managed-gpu", "managed" },
	};
	static const char letters[] = "HDM";
	const char *from = sender ? strchr(letters, sender) : NULL;
	const char *to = receiver ? strchr(letters, receiver) : NULL;

	return from && to ? names[from - letters][to - letters] : NULL;
}

static const char *memory_of(const struct words *words, size_t from)
{
	const char *memory = NULL;

	for (size_t i = from; i < words->count; i++) {
		const char *word = words->word[i], *next = words_at(words, i + 1);

		if (strlen(word) == 1 && strlen(next) == 1 && memory_named(*word, *next))
			return memory_named(*word, *next);
		if (!strcmp(word, "managed") || !strcmp(word, "--accelerator=managed"))
			memory = "managed";
		else if (!fnmatch("--use_cuda*", word, 0) || !fnmatch("--use_rocm*", word, 0))
			memory = "gpu";
	}
	return memory;
}

/* Of several benchmarks on one line, it is not known which run is whose. */
static bool starts_another(const char *text)
{
	struct words words;

	words_split(&words, text + strcspn(text, ";&"));
	for (size_t i = 0; i < words.count; i++)
		if (is_benchmark(words.word[i]) && !strchr(base_name(words.word[i]), '.'))
			return true;
	return false;
}

/* The program's words end where the shell's begin, or mpirun's for its next program. */
static void read_arguments(struct launch *launch, const char *command, struct words *before,
			   size_t program, struct pairs *texts)
{
	const char *rest = command;
	auto_free char *own = NULL;
	struct words after;

	for (size_t i = 0; i <= program; i++)
		rest = strstr(rest, before->word[i]) + strlen(before->word[i]);
	if (starts_another(rest))
		return;
	own = must(strndup(rest, strcspn(rest, "|;&<>#)")));
	for (char *quote = own; (quote = strpbrk(quote, "'\""));)
		*quote = ' ';
	words_split(&after, own);
	if (after.count && rest[strlen(own)] == '>' && rest[strlen(own) - 1] == '2')
		after.count -= !strcmp(after.word[after.count - 1], "2");
	for (size_t i = 0; i < after.count; i++)
		if (!strcmp(after.word[i], ":"))
			after.count = i;
	before->count = program;
	arguments_read(&launch->arguments, before, launch->program, &after, texts);
}

struct launch launch_read(const char *command, struct pairs *texts)
{
	struct launch launch = { 0 };
	size_t launcher = 0, program;
	struct words words;

	words_split(&words, command);
	while (launcher < words.count && !is_launcher(words.word[launcher]))
		launcher++;
	program = launcher < words.count ? launcher : 0;
	while (program < words.count && !is_benchmark(words.word[program]))
		program++;
	if (launcher < words.count)
		count_ranks(&launch, &words, launcher, program);
	text_copy(launch.program, sizeof(launch.program), base_name(words_at(&words, program)));
	launch.memory = memory_of(&words, program);
	if (program < words.count)
		read_arguments(&launch, command, &words, program, texts);
	return launch;
}
