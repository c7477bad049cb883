#include "host/ports/sampler.h"

#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/queue.h>

#include "common/clock.h"
#include "host/ports/reader.h"

#define READ_TIMEOUT (1500 * MILLISECOND)
#define LONGEST_BACK_OFF MINUTE
#define THREAD_STACK (512 * KIB)

/* While @busy, all but the flags belongs to the source's thread. */
struct task {
	struct reading reading;
	char *sysfs;
	struct port port; /* the one that a module sits in */
	struct rdma_memory memory;
	int outcome;
	uint64_t due, back_off;

	uint64_t began;
	bool wanted, busy, started, finished;
	enum reading_kind kind;
	char name[sizeof(((struct reading *)0)->name)];
	TAILQ_ENTRY(task) link;
};

static TAILQ_HEAD(, task) tasks = TAILQ_HEAD_INITIALIZER(tasks);
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;

static void read_source(struct task *task)
{
	struct reading *reading = &task->reading;

	if (task->kind == READING_PORT) {
		task->outcome = port_read(task->sysfs, task->name, &reading->port, &reading->error);
		reading->usable = reading->port.time;
	} else if (task->kind == READING_MODULE) {
		task->outcome = port_read_module(&task->port, &reading->module, &reading->error);
		reading->usable = !task->outcome;
	} else {
		task->outcome =
			rdma_read(task->sysfs, &reading->rdma, &task->memory, &reading->error);
		reading->usable = true;
	}
	if (!task->outcome || task->outcome == -ENOMEDIUM)
		reading->error.message[0] = '\0';
}

static void *task_main(void *argument)
{
	struct task *task = argument;

	read_source(task);
	pthread_mutex_lock(&lock);
	task->busy = false;
	task->finished = true;
	pthread_cond_signal(&progress);
	pthread_mutex_unlock(&lock);
	return NULL;
}

static void start(struct task *task, const char *sysfs)
{
	pthread_attr_t attributes;
	pthread_t thread;

	free(task->sysfs);
	task->sysfs = must_strdup(sysfs);
	task->finished = false;
	task->began = clock_now();
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, THREAD_STACK);
	task->busy = task->started = !pthread_create(&thread, &attributes, task_main, task);
	pthread_attr_destroy(&attributes);
}

static struct task *find(enum reading_kind kind, const char *name)
{
	struct task *task;

	TAILQ_FOREACH(task, &tasks, link)
		if (task->kind == kind && !strcmp(task->name, name))
			break;
	return task;
}

static struct task *want(enum reading_kind kind, const char *name)
{
	struct task *task = find(kind, name);

	if (!task) {
		task = must_calloc(1, sizeof(*task));
		task->kind = kind;
		text_copy(task->name, sizeof(task->name), name);
		TAILQ_INSERT_TAIL(&tasks, task, link);
	}
	task->wanted = true;
	return task;
}

static bool matches(const struct names *patterns, const char *name)
{
	char copy[RDMA_NAME_SIZE];

	if (!text_copy_printable(copy, sizeof(copy), name))
		return false;
	for (size_t i = 0; i < patterns->count; i++)
		if (!fnmatch(patterns->name[i], name, 0))
			return true;
	return false;
}

static bool is_watched_netdev(const char *name)
{
	struct task *task;

	TAILQ_FOREACH(task, &tasks, link)
		if (task->kind == READING_PORT && task->wanted &&
		    (!strcmp(task->name, name) ||
		     (!task->busy && !strcmp(task->reading.port.lower, name))))
			return true;
	return false;
}

static void want_rdma_ports(const char *sysfs, const char *device, bool named)
{
	auto_names struct names numbers =
		file_list("[1-9]*", "%s/class/infiniband/%s/ports", sysfs, device);

	for (size_t i = 0; i < numbers.count; i++) {
		unsigned int number = (unsigned int)strtoul(numbers.name[i], NULL, 10);
		char netdev[IF_NAMESIZE], name[RDMA_NAME_SIZE + 8];
		struct task *task;

		if (!named &&
		    !(rdma_find_netdev(sysfs, device, number, netdev) && is_watched_netdev(netdev)))
			continue;
		snprintf(name, sizeof(name), "%.63s/%u", device, number % 1000);
		task = want(READING_RDMA, name);
		if (task->busy)
			continue;
		text_copy(task->reading.rdma.device, RDMA_NAME_SIZE, device);
		task->reading.rdma.number = number;
	}
}

/* Only names are listed here: no device that was not asked for is ever read. */
static void choose(const char *sysfs, const struct probe_request *request)
{
	const struct names *patterns = &request->patterns;
	auto_names struct names netdevs = file_list("*", "%s/class/net", sysfs);
	auto_names struct names rdma = file_list("*", "%s/class/infiniband", sysfs);

	for (size_t i = 0; i < request->devices.count; i++)
		want(READING_PORT, request->devices.name[i]);
	for (size_t i = 0; i < netdevs.count; i++)
		if (matches(patterns, netdevs.name[i]) &&
		    file_exists("%s/class/net/%s/ifindex", sysfs, netdevs.name[i]))
			want(READING_PORT, netdevs.name[i]);
	for (size_t i = 0; i < rdma.count; i++)
		want_rdma_ports(sysfs, rdma.name[i], matches(patterns, rdma.name[i]));
}

/* A module is looked for once its port has been seen to be hardware. */
static void choose_modules(void)
{
	struct task *task;

	TAILQ_FOREACH(task, &tasks, link) {
		struct task *module = find(READING_MODULE, task->name);

		if (task->kind != READING_PORT || !task->wanted)
			continue;
		if (module)
			module->wanted = true;
		if (task->busy || !task->reading.usable || !task->reading.port.hardware)
			continue;
		module = want(READING_MODULE, task->name);
		if (!module->busy)
			module->port = task->reading.port;
	}
}

static void drop_unwanted(void)
{
	struct task *next;

	for (struct task *task = TAILQ_FIRST(&tasks); task; task = next) {
		next = TAILQ_NEXT(task, link);
		if (task->wanted || task->busy)
			continue;
		TAILQ_REMOVE(&tasks, task, link);
		text_free(&task->memory.avoided);
		free(task->sysfs);
		free(task);
	}
}

/* One that hung before is not waited for again. A module is slow, and only a trial waits for it. */
static bool any_awaited(bool modules)
{
	struct task *task;

	TAILQ_FOREACH(task, &tasks, link)
		if (task->busy && (task->kind == READING_MODULE
					   ? modules && clock_now() < task->began + READ_TIMEOUT
					   : task->started))
			return true;
	return false;
}

/* Each try of a device that refuses may put lines in the kernel's log. */
static void schedule(struct task *task, uint64_t module_interval)
{
	bool refused = task->kind == READING_PORT && task->outcome == -EIO &&
		       !counters_have(&task->reading.port.counters, PORT_LINK_DOWNS);

	task->back_off = refused ? MIN(2 * task->back_off + SECOND, LONGEST_BACK_OFF) : 0;
	task->due = clock_now() + (task->kind == READING_MODULE ? module_interval : task->back_off);
}

static void publish(struct task *task, struct reading *reading, uint64_t module_interval)
{
	bool late = task->busy &&
		    (task->kind != READING_MODULE || clock_now() >= task->began + 2 * READ_TIMEOUT);

	if (task->finished) {
		*reading = task->reading;
		schedule(task, module_interval);
	} else if (late) {
		reading->usable = false;
		error_format(&reading->error, "the device does not answer");
	}
	reading->kind = task->kind;
	text_copy(reading->name, sizeof(reading->name), task->name);
	reading->tried = task->finished || late;
	task->finished = false;
}

static bool is_due(const struct task *task, const struct probe_request *request)
{
	if (!task->wanted || task->busy || clock_now() < task->due)
		return false;
	return task->kind != READING_MODULE || (!task->finished && !request->skip_modules);
}

void sampler_sample(const char *sysfs, const struct probe_request *request,
		    struct probe_board *board)
{
	struct timespec deadline = clock_timespec(clock_now() + READ_TIMEOUT);
	struct task *task;

	pthread_mutex_lock(&lock);
	TAILQ_FOREACH(task, &tasks, link)
		task->wanted = task->started = false;
	choose(sysfs, request);
	if (request->module_ns)
		choose_modules();
	drop_unwanted();
	TAILQ_FOREACH(task, &tasks, link)
		if (is_due(task, request))
			start(task, sysfs);
	while (any_awaited(request->thorough) &&
	       !pthread_cond_clockwait(&progress, &lock, CLOCK_MONOTONIC, &deadline))
		;
	board->count = 0;
	TAILQ_FOREACH(task, &tasks, link)
		if (task->wanted && board->count < MAX_READINGS)
			publish(task, &board->reading[board->count++], request->module_ns);
	pthread_mutex_unlock(&lock);
}
