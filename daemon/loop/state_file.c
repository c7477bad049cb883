#include "daemon/loop/state_file.h"

#include <fcntl.h>
#include <stdio.h>

#include "common/clock.h"
#include "common/log.h"
#include "common/text.h"
#include "common/thread.h"

#define FLUSH_PATIENCE (2 * SECOND)

struct state_file {
	char *path;
	pthread_t thread;
	bool started;

	pthread_mutex_t lock; /* of what follows; never held during I/O */
	pthread_cond_t changed;
	char *waiting;        /* the newest content, until the thread takes it */
	uint64_t version;     /* of that */
	uint64_t finished;    /* the version of the last write that has ended */
	struct error failure; /* of that write; empty if it succeeded */
	bool stopping;
};

static int replace_file(const char *path, const char *content, struct error *error)
{
	auto_text struct text draft = { 0 };
	auto_close int fd = -1;

	text_addf(&draft, "%s.new", path);
	fd = open(draft.data, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	if (fd < 0 || dprintf(fd, "%s\n", content) < 0 || rename(draft.data, path) < 0)
		return error_from_errno(error, "cannot write %s", path);
	return 0;
}

/* With the lock held. */
static void finish(struct state_file *file, uint64_t version, const struct error *failure)
{
	file->finished = version;
	file->failure = *failure;
	if (!*failure->message)
		return;
	error_prefix(&file->failure, "a restart will not know of this: ");
	log_daemon(LOG_WARNING, "%s", file->failure.message);
}

/* Called with the lock held, which it lets go of meanwhile. */
static void write_waiting(struct state_file *file)
{
	auto_free char *content = file->waiting;
	uint64_t version = file->version;
	struct error failure = { 0 };

	file->waiting = NULL;
	pthread_mutex_unlock(&file->lock);
	replace_file(file->path, content, &failure);
	pthread_mutex_lock(&file->lock);
	finish(file, version, &failure);
}

static void *write_versions(void *argument)
{
	struct state_file *file = argument;

	pthread_mutex_lock(&file->lock);
	while (file->waiting || !file->stopping) {
		if (file->waiting)
			write_waiting(file);
		else
			pthread_cond_wait(&file->changed, &file->lock);
	}
	pthread_mutex_unlock(&file->lock);
	return NULL;
}

struct state_file *state_file_create(const char *path)
{
	struct state_file *file = must_calloc(1, sizeof(*file));

	file->path = must_strdup(path);
	pthread_mutex_init(&file->lock, NULL);
	pthread_cond_init(&file->changed, NULL);
	return file;
}

void state_file_free(struct state_file *file)
{
	if (!file)
		return;
	pthread_mutex_lock(&file->lock);
	file->stopping = true;
	pthread_cond_signal(&file->changed);
	pthread_mutex_unlock(&file->lock);
	if (file->started && !thread_join_within(file->thread, FLUSH_PATIENCE)) {
		log_daemon(LOG_WARNING, "gave up waiting for %s to be written", file->path);
		return; /* the thread still uses it */
	}
	free(file->waiting);
	free(file->path);
	free(file);
}

void state_file_write(struct state_file *file, const char *content)
{
	struct error error;

	if (!file->started)
		file->started =
			!thread_start(&file->thread, "state-file", write_versions, file, &error);
	pthread_mutex_lock(&file->lock);
	free(file->waiting);
	file->waiting = must_strdup(content);
	file->version++;
	if (!file->started)
		finish(file, file->version, &error);
	pthread_cond_signal(&file->changed);
	pthread_mutex_unlock(&file->lock);
}

/* Only the caller's own thread changes it. */
uint64_t state_file_version(const struct state_file *file)
{
	return file->version;
}

int state_file_check(struct state_file *file, uint64_t version, struct error *error)
{
	int rc = 0;

	pthread_mutex_lock(&file->lock);
	if (file->finished < version)
		rc = error_set(error, EINPROGRESS,
			       "a restart may not know of this: the disk has not yet finished "
			       "writing %.300s",
			       file->path);
	else if (*file->failure.message)
		rc = error_set(error, EIO, "%s", file->failure.message);
	pthread_mutex_unlock(&file->lock);
	return rc;
}
