#include "common/log.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "common/text.h"

struct subject {
	const char *noun;
	const char *field;
	const char *name;
	const char *peer; /* may be NULL */
};

/* JOURNAL_STREAM is inherited, so it counts only if it still describes our standard error. */
static bool stderr_is_journal(void)
{
	const char *announced = getenv("JOURNAL_STREAM");
	struct stat status;
	char actual[48];

	if (!announced || fstat(STDERR_FILENO, &status) < 0)
		return false;
	snprintf(actual, sizeof(actual), "%ju:%ju", (uintmax_t)status.st_dev,
		 (uintmax_t)status.st_ino);
	return !strcmp(announced, actual);
}

static int send_to_journal(int priority, const struct subject *subject, const char *line)
{
	/* Without a subject or a peer, the NULL in place of its format ends the list early. */
	return sd_journal_send("MESSAGE=%s", line, "PRIORITY=%d", priority,
			       "SYSLOG_IDENTIFIER=warmwired", subject->name ? "%s=%s" : NULL,
			       subject->field, subject->name,
			       subject->peer ? "WARMWIRE_PEER=%s" : NULL, subject->peer, NULL);
}

static printf_like(3, 0) void log_line(int priority, const struct subject *subject,
				       const char *format, va_list arguments)
{
	char line[1024];
	int used = 0;

	if (subject->peer)
		used = snprintf(line, sizeof(line), "%s %.64s to %.256s: ", subject->noun,
				subject->name, subject->peer);
	else if (subject->name)
		used = snprintf(line, sizeof(line), "%s %.64s: ", subject->noun, subject->name);
	vsnprintf(line + used, sizeof(line) - (size_t)used, format, arguments);
	text_make_printable(line);
	if (!stderr_is_journal() || send_to_journal(priority, subject, line) < 0)
		fprintf(stderr, "warmwired: %s\n", line);
}

void log_path(int priority, const char *path, const char *peer, const char *format, ...)
{
	struct subject subject = { "path", "WARMWIRE_PATH", path, peer && *peer ? peer : NULL };
	va_list arguments;

	va_start(arguments, format);
	log_line(priority, &subject, format, arguments);
	va_end(arguments);
}

void log_sweep(int priority, const char *id, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_line(priority, &(struct subject){ "sweep", "WARMWIRE_SWEEP", id, NULL }, format,
		 arguments);
	va_end(arguments);
}
