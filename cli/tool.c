#include "cli/tool.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/file.h"

#define LARGEST_OUTPUT (64 * MIB)

struct number_word number_word(uint64_t number)
{
	struct number_word word;

	snprintf(word.text, sizeof(word.text), "%ju", (uintmax_t)number);
	return word;
}

/* An ordinary user's PATH lacks the sbin folders. */
static int spawn(const char *const *words, int output, int complaints, pid_t *pid)
{
	static const char *const folders[] = { "", "/usr/sbin/", "/sbin/" };
	posix_spawn_file_actions_t actions;
	int code = ENOENT;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, complaints, STDERR_FILENO);
	for (size_t i = 0; i < ARRAY_SIZE(folders) && code == ENOENT; i++) {
		char program[64];

		snprintf(program, sizeof(program), "%s%s", folders[i], words[0]);
		code = posix_spawnp(pid, program, &actions, NULL, (char *const *)words, environ);
	}
	posix_spawn_file_actions_destroy(&actions);
	return -code;
}

static void read_back(int fd, struct text *text)
{
	struct error ignored;

	text_add(text, "");
	lseek(fd, 0, SEEK_SET);
	file_read_open(fd, "the output", LARGEST_OUTPUT, text, &ignored);
}

static void join(const char *const *words, struct text *line)
{
	for (; *words; words++)
		text_addf(line, "%s%s", line->length ? " " : "", *words);
	text_make_printable(line->data);
}

int tool_read(const char *const *words, struct text *printed, struct error *error)
{
	auto_close int output = memfd_create("output", MFD_CLOEXEC);
	auto_close int complaints = memfd_create("complaints", MFD_CLOEXEC);
	auto_text struct text line = { 0 }, complaint = { 0 };
	int status = 0;
	pid_t pid = 0;

	errno = -spawn(words, output, complaints, &pid);
	if (errno || waitpid(pid, &status, 0) < 0)
		return error_from_errno(error, "cannot run %s%s", words[0],
					strchr(words[0], '/') ? "" : ", which is part of iproute2");
	read_back(output, printed);
	if (!status)
		return 0;
	read_back(complaints, &complaint);
	join(words, &line);
	*strchrnul(complaint.data, '\n') = '\0';
	return error_set(error, EIO, "'%s' failed: %s", line.data, complaint.data);
}

int tool_change_words(struct tools *tools, struct error *error, const char *const *words)
{
	auto_text struct text line = { 0 }, printed = { 0 };

	join(words, &line);
	names_add(&tools->changes, line.data);
	return tools->dry_run ? 0 : tool_read(words, &printed, error);
}

json_object *tool_read_json(const char *const *words, struct error *error)
{
	auto_text struct text printed = { 0 };
	json_object *parsed;

	if (tool_read(words, &printed, error) < 0)
		return NULL;
	parsed = printed.length ? json_tokener_parse(printed.data) : json_new_array();
	if (!parsed)
		error_format(error, "%s did not answer in JSON", words[0]);
	return parsed;
}

bool tool_prints(const char *const *words, const char *wanted)
{
	auto_text struct text printed = { 0 };
	struct error ignored;

	return !tool_read(words, &printed, &ignored) && printed.length &&
	       strstr(printed.data, wanted);
}

SHAPE(ip_address, FIELD(ip_address, local), FIELD(ip_address, peer, AS("address")),
      FIELD(ip_address, broadcast), FIELD(ip_address, label), FIELD(ip_address, scope),
      FIELD(ip_address, prefixlen), FIELD(ip_address, metric), FIELD(ip_address, dynamic),
      FIELD(ip_address, noprefixroute));

json_object *tool_read_addresses(const char *device, struct error *error)
{
	auto_json json_object *links =
		tool_read_json(WORDS("ip", "-j", "address", "show", "dev", device), error);
	json_object *addresses = json_get(json_at(links, 0), "addr_info");

	return addresses || !links ? json_object_get(addresses) : json_new_array();
}
