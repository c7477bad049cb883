#include "daemon/imports/launch.h"

#include <fnmatch.h>

#include "daemon/imports/words.h"

#define LONGEST_PROMPT 100

static bool is_launcher(const char *word)
{
	const char *name = base_name(word);

	return !strcmp(name, "srun") || !strcmp(name, "mpirun") || !fnmatch("mpiexec*", name, 0);
}

static bool is_benchmark(const char *word)
{
	static const char *const patterns[] = { "osu_*",   "*_perf",   "*_perf_mpi",
						"ib_*_bw", "ib_*_lat", "*_latency" };

	for (size_t i = 0; i < ARRAY_SIZE(patterns) && *word != '-' && !strchr(word, '='); i++)
		if (!fnmatch(patterns[i], base_name(word), 0))
			return true;
	return false;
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

bool is_command(const char *line)
{
	char first[LONGEST_LINE];
	size_t length;

	/* The name of an environment may come first. */
	if (*line == '(' && strstr(line, ") "))
		line = skip_blanks(strstr(line, ") ") + 1);
	if (has_prompt(line))
		return true;
	line = skip_blanks(line + (*line == '#'));
	length = strcspn(line, " ");
	if (length >= sizeof(first) || *skip_blanks(line + length) != '-')
		return false;
	*(char *)mempcpy(first, line, length) = '\0';
	return is_launcher(first) || is_benchmark(first);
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
				return MIN(strtoull(rest, NULL, 10), UINT32_MAX);
		}
	}
	return 0;
}

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* -N is the number of nodes to srun, and the ranks on each to mpirun. */
static void count_ranks(struct launch *launch, const struct words *words, size_t from, size_t to)
{
	bool slurm = !strcmp(base_name(words->word[from]), "srun");
	uint64_t each = option(words, from, to,
			       slurm ? NAMES("--ntasks-per-node")
				     : NAMES("-N", "-ppn", "--ppn", "-npernode", "--npernode"));

	launch->ranks = option(words, from, to, NAMES("-n", "-np", "--np", "--ntasks"));
	launch->nodes = slurm ? option(words, from, to, NAMES("-N", "--nodes")) : 0;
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

struct launch launch_read(const char *command)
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
	return launch;
}
