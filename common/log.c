#include "common/log.h"

#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "common/clock.h"
#include "common/text.h"
#include "common/thread.h"

/* Two for each of the most paths that a config file may have. */
#define QUEUE_LINES 2048
#define FLUSH_TIMEOUT SECOND

struct subject {
	const char *noun;
	const char *field;
	const char *name;
	const char *peer; /* may be NULL */
};

struct line {
	int priority;
	bool from_child;   /* it names its own source */
	const char *field; /* the journal's field for @name, or NULL */
	char name[65], peer[257], text[1024];
	uint64_t dropped_after; /* lines that found the queue full behind this one */
};

/* The lock is never held during I/O. */
static struct {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool started, stopping;
	size_t first, count;
} queue = { .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };

static struct line ring[QUEUE_LINES];
static pthread_t writer, relay;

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

static int send_to_journal(const struct line *line)
{
	/* Without a subject or a peer, the NULL in place of its format ends the list early. */
	return sd_journal_send("MESSAGE=%s", line->text, "PRIORITY=%d", line->priority,
			       "SYSLOG_IDENTIFIER=warmwired", line->field ? "%s=%s" : NULL,
			       line->field, line->name, *line->peer ? "WARMWIRE_PEER=%s" : NULL,
			       line->peer, NULL);
}

/* Not through stdio, whose lock a blocked thread would hold against exit(). */
static bool write_line(const struct line *line)
{
	char text[sizeof("warmwired: \n") + sizeof(line->text)];

	if (stderr_is_journal() && send_to_journal(line) >= 0)
		return true;
	snprintf(text, sizeof(text), "%s%s\n", line->from_child ? "" : "warmwired: ", line->text);
	for (const char *rest = text; *rest;) {
		ssize_t written = write(STDERR_FILENO, rest, strlen(rest));

		if (written > 0)
			rest += written;
		else if (written < 0 && errno == EAGAIN)
			poll(&(struct pollfd){ .fd = STDERR_FILENO, .events = POLLOUT }, 1, -1);
		else
			return false;
	}
	return true;
}

/* Returns how many are still to be reported. */
static uint64_t report_dropped(uint64_t dropped)
{
	struct line line = { .priority = LOG_WARNING };

	snprintf(line.text, sizeof(line.text),
		 "dropped %" PRIu64 " line%s here, while the log could not be written", dropped,
		 dropped == 1 ? "" : "s");
	return dropped && !write_line(&line) ? dropped : 0;
}

/* Waits for one. Returns false once the log is stopping and none is left. */
static bool dequeue(struct line *line)
{
	bool found;

	pthread_mutex_lock(&queue.lock);
	while (!queue.count && !queue.stopping)
		pthread_cond_wait(&queue.changed, &queue.lock);
	found = queue.count;
	if (found) {
		*line = ring[queue.first];
		/* Starting over when empty leaves most of the ring's pages untouched. */
		queue.first = --queue.count ? (queue.first + 1) % QUEUE_LINES : 0;
	}
	pthread_mutex_unlock(&queue.lock);
	return found;
}

static void *write_queued_lines(void *unused)
{
	uint64_t dropped = 0;
	struct line line;

	while (dequeue(&line)) {
		dropped = report_dropped(dropped);
		if (dropped || !write_line(&line))
			dropped++;
		dropped = report_dropped(dropped + line.dropped_after);
	}
	return NULL;
}

static void submit(const struct line *line)
{
	if (!queue.started) {
		write_line(line);
		return;
	}
	pthread_mutex_lock(&queue.lock);
	if (queue.count < QUEUE_LINES)
		ring[(queue.first + queue.count++) % QUEUE_LINES] = *line;
	else
		ring[(queue.first + queue.count - 1) % QUEUE_LINES].dropped_after++;
	pthread_mutex_unlock(&queue.lock);
	pthread_cond_signal(&queue.changed);
}

static void *relay_children(void *stream)
{
	struct line line = { .priority = LOG_INFO, .from_child = true };

	while (fgets(line.text, sizeof(line.text), stream)) {
		line.text[strcspn(line.text, "\n")] = '\0';
		submit(&line);
	}
	fclose(stream);
	return NULL;
}

int log_start(int children, struct error *error)
{
	FILE *stream = must(fdopen(children, "r"));

	queue.started = !thread_start(&writer, "log-writer", write_queued_lines, NULL, error);
	if (queue.started && !thread_start(&relay, "log-relay", relay_children, stream, error))
		return 0;
	queue.started = false;
	fclose(stream);
	return -EAGAIN;
}

void log_stop(void)
{
	if (!queue.started)
		return;
	thread_join_within(relay, FLUSH_TIMEOUT);
	pthread_mutex_lock(&queue.lock);
	queue.stopping = true;
	pthread_mutex_unlock(&queue.lock);
	pthread_cond_signal(&queue.changed);
	thread_join_within(writer, FLUSH_TIMEOUT);
}

static printf_like(3, 0) void log_line(int priority, const struct subject *subject,
				       const char *format, va_list arguments)
{
	struct line line = { .priority = priority, .field = subject->name ? subject->field : NULL };
	int used = 0;

	text_copy(line.name, sizeof(line.name), subject->name ?: "");
	text_copy(line.peer, sizeof(line.peer), subject->peer ?: "");
	if (subject->name)
		used = snprintf(line.text, sizeof(line.text), "%s %s%s%s: ", subject->noun,
				line.name, subject->peer ? " to " : "", line.peer);
	vsnprintf(line.text + used, sizeof(line.text) - (size_t)used, format, arguments);
	text_make_printable(line.text);
	submit(&line);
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
