#include "host/tasks.h"

#include <string.h>
#include <unistd.h>

#include "common/file.h"

#define MOST_REPORTED 256

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum { FIELD_STATE = 3, FIELD_UTIME = 14, FIELD_STIME, FIELD_STARTTIME = 22, FIELD_PROCESSOR = 39 };

/* The name is in brackets, and may hold brackets and spaces itself. */
static bool parse_stat(char *text, struct task_time *task)
{
	char *open = strchr(text, '('), *rest = strrchr(text, ')');

	if (!open || !rest || rest < open || !rest[1])
		return false;
	*rest = '\0';
	text_copy_printable(task->name, sizeof(task->name), open + 1);
	rest += strlen(") ");
	for (int field = FIELD_STATE; rest; field++) {
		uint64_t value = strtoull(strsep(&rest, " "), NULL, 10);

		if (field == FIELD_UTIME || field == FIELD_STIME)
			task->ticks += value;
		if (field == FIELD_STARTTIME)
			task->born = value;
		if (field == FIELD_PROCESSOR) {
			task->cpu = (int)value;
			return true;
		}
	}
	return false;
}

static void add_threads(struct census *census, const char *procfs, const char *pid)
{
	auto_names struct names threads = file_list("[0-9]*", "%s/%s/task", procfs, pid);

	for (size_t i = 0; i < threads.count; i++) {
		struct task_time task = { .pid = (pid_t)strtol(pid, NULL, 10),
					  .tid = (pid_t)strtol(threads.name[i], NULL, 10) };
		char text[1024];

		if (!file_read_attribute(text, sizeof(text), "%s/%s/task/%s/stat", procfs, pid,
					 threads.name[i]) ||
		    !parse_stat(text, &task))
			continue;
		census->tasks = array_grow(census->tasks, census->count, sizeof(task));
		census->tasks[census->count++] = task;
	}
}

static int by_tid(const void *a, const void *b)
{
	return ((const struct task_time *)a)->tid - ((const struct task_time *)b)->tid;
}

static int by_seconds(const void *a, const void *b)
{
	double x = json_get_double(*(json_object *const *)a, "seconds");
	double y = json_get_double(*(json_object *const *)b, "seconds");

	return (x < y) - (x > y);
}

static uint64_t ticks_since(const struct census *earlier, const struct task_time *task)
{
	const struct task_time *same =
		earlier->count
			? bsearch(task, earlier->tasks, earlier->count, sizeof(*task), by_tid)
			: NULL;

	return task->ticks - (same && same->born == task->born ? MIN(same->ticks, task->ticks) : 0);
}

static json_object *compare(const struct census *earlier, const struct census *later,
			    const cpu_set_t *cpus)
{
	json_object *users = json_new_array();

	for (size_t i = 0; i < later->count; i++) {
		const struct task_time *task = &later->tasks[i];
		uint64_t ticks = CPU_ISSET(task->cpu, cpus) ? ticks_since(earlier, task) : 0;
		json_object *user;

		if (!ticks)
			continue;
		user = json_append(users, json_new_object());
		json_put_string(user, "name", task->name);
		json_put_int(user, "pid", task->pid);
		json_put_int(user, "cpu", task->cpu);
		json_put_double(user, "seconds", (double)ticks / (double)sysconf(_SC_CLK_TCK));
	}
	json_object_array_sort(users, by_seconds);
	if (json_length(users) > MOST_REPORTED)
		json_object_array_del_idx(users, MOST_REPORTED, json_length(users) - MOST_REPORTED);
	return users;
}

json_object *census_update(struct census *census, const char *procfs, const cpu_set_t *cpus)
{
	auto_names struct names processes = file_list("[0-9]*", "%s", procfs);
	struct census later = { 0 };
	json_object *users;

	for (size_t i = 0; i < processes.count; i++)
		add_threads(&later, procfs, processes.name[i]);
	if (later.count)
		qsort(later.tasks, later.count, sizeof(*later.tasks), by_tid);
	users = compare(census, &later, cpus);
	free(census->tasks);
	*census = later;
	return users;
}
