#include "daemon/loop/state_file.h"

#include <fcntl.h>
#include <stdio.h>

#include "common/log.h"
#include "common/text.h"
#include "daemon/loop/job.h"

struct state_file {
	char *path;
	struct job_thread thread;
	struct job write;
	struct file_version {
		uint64_t number;
		char *content;
	} newest, writing;    /* the content moves to the second when its turn comes */
	uint64_t finished;    /* the version of the last write that has ended */
	struct error failure; /* of that write; empty if it succeeded */
};

static void prepare_write(struct job *job)
{
	struct state_file *file = container_of(job, struct state_file, write);

	file->writing = file->newest;
	file->newest.content = NULL;
}

static int run_write(struct job *job, void *context, struct error *error)
{
	const struct state_file *file = context;
	auto_text struct text draft = { 0 };
	auto_close int fd = -1;

	text_addf(&draft, "%s.new", file->path);
	fd = open(draft.data, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	if (fd < 0 || dprintf(fd, "%s\n", file->writing.content) < 0 ||
	    rename(draft.data, file->path) < 0)
		return error_from_errno(error, "a restart will not know of this: cannot write %s",
					file->path);
	return 0;
}

static void on_written(struct job *job)
{
	struct state_file *file = container_of(job, struct state_file, write);

	free(file->writing.content);
	file->finished = file->writing.number;
	file->failure = job->error;
	if (job->rc < 0)
		log_daemon(LOG_WARNING, "%s", file->failure.message);
}

struct state_file *state_file_create(const char *path)
{
	struct state_file *file = must_calloc(1, sizeof(*file));

	file->path = must_strdup(path);
	file->write =
		(struct job){ .prepare = prepare_write, .run = run_write, .done = on_written };
	file->thread.context = file;
	job_thread_start(&file->thread, "state-file");
	return file;
}

void state_file_free(struct state_file *file)
{
	if (!file)
		return;
	job_thread_wait(&file->thread);
	if (file->thread.blocked_since) {
		log_daemon(LOG_WARNING, "gave up waiting for %s to be written", file->path);
		return; /* the thread still uses it */
	}
	job_thread_stop(&file->thread);
	free(file->path);
	free(file);
}

void state_file_write(struct state_file *file, const char *content)
{
	free(file->newest.content);
	file->newest.content = must_strdup(content);
	file->newest.number++;
	job_submit(&file->thread, &file->write);
}

uint64_t state_file_version(const struct state_file *file)
{
	return file->newest.number;
}

int state_file_check(const struct state_file *file, uint64_t version, struct error *error)
{
	if (file->finished < version)
		return error_set(error, EINPROGRESS,
				 "a restart may not know of this: the disk has not yet finished "
				 "writing %.300s",
				 file->path);
	return *file->failure.message ? error_set(error, EIO, "%s", file->failure.message) : 0;
}
