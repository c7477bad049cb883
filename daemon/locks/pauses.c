#include "daemon/locks/pauses.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/log.h"
#include "common/units.h"

#define PAUSES_FILE "pauses.json"

static int replace_file(const char *file, const char *content, struct error *error)
{
	auto_text struct text draft = { 0 };
	auto_close int fd = -1;

	text_addf(&draft, "%s.new", file);
	fd = open(draft.data, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	if (fd < 0 || dprintf(fd, "%s\n", content) < 0 || rename(draft.data, file) < 0)
		return error_from_errno(error, "cannot write %s", file);
	return 0;
}

/* Not synced: whatever stops the host also ends the jobs that paused it. */
static void save(struct pauses *pauses)
{
	auto_json json_object *saved = json_new_object();
	json_object *list = json_put(saved, "pauses", json_new_array());

	for (const struct pause *pause = pauses->pause; pause < pauses->pause + pauses->count;
	     pause++) {
		json_object *entry = json_append(list, json_new_object());

		json_put_string(entry, "holder", pause->holder);
		json_put_bool(entry, "keep_warm", pause->keep_warm);
		json_put_u64(entry, "since_ns", pause->since);
		json_put_u64(entry, "until_ns", pause->until);
	}
	pauses->trouble.message[0] = '\0';
	if (pauses->foreign)
		error_format(&pauses->trouble, "%.300s is another daemon's", pauses->file.data);
	else if (pauses->file.length)
		replace_file(pauses->file.data, json_text(saved), &pauses->trouble);
	if (*pauses->trouble.message) {
		error_prefix(&pauses->trouble, "a restart will not know of this: ");
		log_daemon(LOG_WARNING, "%s", pauses->trouble.message);
	}
}

static struct pause *find(const struct pauses *pauses, const char *holder)
{
	for (size_t i = 0; i < pauses->count; i++)
		if (!strcmp(pauses->pause[i].holder, holder))
			return &pauses->pause[i];
	return NULL;
}

static void drop(struct pauses *pauses, struct pause *pause)
{
	pauses->count--;
	memmove(pause, pause + 1, (size_t)(pauses->pause + pauses->count - pause) * sizeof(*pause));
}

static struct pause *append(struct pauses *pauses, const char *holder)
{
	struct pause *pause;

	pauses->pause = must_resize(pauses->pause, pauses->count + 1, sizeof(*pause));
	pause = memset(&pauses->pause[pauses->count++], 0, sizeof(*pause));
	text_copy(pause->holder, sizeof(pause->holder), holder);
	return pause;
}

static void on_time(struct timer *timer);

/* Returns whether any has expired. */
static bool expire(struct pauses *pauses)
{
	uint64_t now = clock_now(), sleep = NEVER;
	size_t before = pauses->count;

	for (size_t i = before; i--;) {
		struct pause *pause = &pauses->pause[i];

		if (pause->deadline > now) {
			sleep = MIN(sleep, pause->deadline - now);
			continue;
		}
		log_daemon(LOG_NOTICE, "the pause of '%s' has expired", pause->holder);
		drop(pauses, pause);
	}
	if (pauses->count)
		timer_set(&pauses->timer, sleep, on_time);
	return pauses->count < before;
}

static void publish(struct pauses *pauses)
{
	expire(pauses);
	save(pauses);
	pauses->changed(pauses);
}

static void on_time(struct timer *timer)
{
	struct pauses *pauses = container_of(timer, struct pauses, timer);

	if (expire(pauses))
		publish(pauses);
}

static void recall(struct pauses *pauses)
{
	auto_text struct text content = { 0 };
	auto_json json_object *saved = NULL;
	uint64_t now = clock_read(CLOCK_REALTIME);
	struct error error;
	json_object *list;

	if (file_read(pauses->file.data, MIB, &content, &error) < 0 ||
	    json_parse(text_string(&content), content.length, &saved, &error) < 0)
		log_daemon(LOG_WARNING, "no pause is remembered from %s: %s", pauses->file.data,
			   error.message);
	list = json_get(saved, "pauses");
	for (size_t i = 0; i < MIN(json_length(list), MAX_HOLDERS); i++) {
		struct pause *pause = append(pauses, json_get_string(json_at(list, i), "holder"));

		pause->keep_warm = json_get_bool(json_at(list, i), "keep_warm");
		pause->since = json_get_u64(json_at(list, i), "since_ns");
		pause->until = json_get_u64(json_at(list, i), "until_ns");
		pause->deadline = clock_now() + pause->until - MIN(now, pause->until);
	}
	expire(pauses);
	for (size_t i = 0; i < pauses->count; i++)
		log_daemon(LOG_INFO, "still paused by '%s'", pauses->pause[i].holder);
}

void pauses_init(struct pauses *pauses, const char *directory, bool foreign)
{
	*pauses = (struct pauses){ .foreign = foreign };
	if (!directory || !*directory)
		return;
	text_addf(&pauses->file, "%s/" PAUSES_FILE, directory);
	if (!foreign && file_exists("%s", pauses->file.data))
		recall(pauses);
}

void pauses_free(struct pauses *pauses)
{
	timer_cancel(&pauses->timer);
	text_free(&pauses->file);
	free(pauses->pause);
}

int pauses_add(struct pauses *pauses, const char *holder, bool keep_warm, uint64_t length,
	       struct error *error)
{
	uint64_t now = clock_read(CLOCK_REALTIME);
	struct pause *pause = find(pauses, holder);

	if (!pause && pauses->count == MAX_HOLDERS)
		return error_set(error, EBUSY, "the limit of %d holders is reached", MAX_HOLDERS);
	pause = pause ? pause : append(pauses, holder);
	pause->keep_warm = keep_warm;
	pause->since = pause->since ? pause->since : now;
	pause->until = now + length;
	pause->deadline = clock_now() + length;
	log_daemon(LOG_INFO, "paused by '%s' for %s", holder, units_format(UNIT_TIME, length).text);
	publish(pauses);
	return 0;
}

void pauses_remove(struct pauses *pauses, const char *holder)
{
	struct pause *pause = find(pauses, holder);

	if (!pause)
		return;
	log_daemon(LOG_INFO, "resumed by '%s'", holder);
	drop(pauses, pause);
	publish(pauses);
}

bool pauses_stop_traffic(const struct pauses *pauses)
{
	for (size_t i = 0; i < pauses->count; i++)
		if (!pauses->pause[i].keep_warm)
			return true;
	return false;
}

int pauses_admit(const struct pauses *pauses, const char *holder, struct error *error)
{
	for (size_t i = 0; i < pauses->count; i++)
		if (strcmp(pauses->pause[i].holder, holder) != 0)
			return error_set(error, EPERM, "the host is paused by '%s'",
					 pauses->pause[i].holder);
	return 0;
}

json_object *pauses_to_json(const struct pauses *pauses)
{
	json_object *list = json_new_array();

	for (size_t i = 0; i < pauses->count; i++) {
		json_object *entry = json_append(list, json_new_object());

		json_put_string(entry, "holder", pauses->pause[i].holder);
		json_put_bool(entry, "keep_warm", pauses->pause[i].keep_warm);
		json_put_time(entry, "since", pauses->pause[i].since);
		json_put_time(entry, "until", pauses->pause[i].until);
	}
	return list;
}
