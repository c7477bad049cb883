#include "host/ports/sampler.h"

#include <fnmatch.h>
#include <net/if_arp.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/queue.h>

#include "common/clock.h"
#include "host/ports/port_settings.h"
#include "host/ports/reader.h"

#define READ_TIMEOUT (1500 * MILLISECOND)
#define LONGEST_BACK_OFF MINUTE
#define THREAD_STACK (512 * KIB)

/* How long a source is waited for before the next is begun, and how long all of them are. */
#define LONGEST_TURN (100 * MILLISECOND)
#define ALL_TURNS SECOND

/* While a trial is timed, a source is read once in so many rounds. */
#define ROUNDS_IN_A_TRIAL 10

/* So that the reply stays one packet. A sweep asks again for the rest. */
#define MOST_SETTINGS_AT_ONCE 32

/* While @busy, all but the flags belongs to the source's thread. */
struct task {
	struct reading reading;
	char *sysfs, *home;
	struct port port; /* the one that a module sits in */
	struct port_memory port_memory;
	struct cage_memory cage_memory;
	struct rdma_memory rdma_memory;
	struct pairs settings;
	int outcome;
	uint64_t due, back_off;

	uint64_t began;
	uint64_t unsteady_until; /* its link has changed of late */
	char lower[IF_NAMESIZE]; /* of a netdev */
	bool wanted, ordered, deferred, busy, started, finished;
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
		task->outcome = port_read_again(task->sysfs, task->name, &task->port_memory,
						&reading->port, &reading->error);
		reading->usable = reading->port.time;
	} else if (task->kind == READING_MODULE) {
		task->outcome = port_read_module_again(&task->port, &task->cage_memory,
						       &reading->module, &reading->error);
		reading->usable = !task->outcome;
	} else if (task->kind == READING_SETTINGS) {
		pairs_free(&task->settings);
		port_settings_read(task->sysfs, task->name, &task->settings);
	} else {
		task->outcome = rdma_read(task->sysfs, task->home, &reading->rdma,
					  &task->rdma_memory, &reading->error);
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

static void start(struct task *task, const char *sysfs, const char *home)
{
	pthread_attr_t attributes;
	pthread_t thread;

	free(task->sysfs);
	free(task->home);
	task->sysfs = must_strdup(sysfs);
	task->home = must_strdup(home);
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

static void want_netdev(const char *sysfs, const char *name)
{
	port_find_lower(sysfs, name, want(READING_PORT, name)->lower);
}

static bool is_wanted_netdev(const char *name)
{
	struct task *task;

	TAILQ_FOREACH(task, &tasks, link)
		if (task->kind == READING_PORT && task->wanted &&
		    (!strcmp(task->name, name) || !strcmp(task->lower, name)))
			return true;
	return false;
}

static void want_rdma_port(const char *device, unsigned int number)
{
	struct task *task = want(READING_RDMA, rdma_name(device, number).text);

	if (task->busy)
		return;
	text_copy(task->reading.rdma.device, RDMA_NAME_SIZE, device);
	task->reading.rdma.number = number;
}

static void want_rdma_ports(const char *sysfs, const char *device, bool named)
{
	auto_names struct names numbers =
		file_list("[1-9]*", "%s/class/infiniband/%s/ports", sysfs, device);

	for (size_t i = 0; i < numbers.count; i++) {
		unsigned int number = (unsigned int)strtoul(numbers.name[i], NULL, 10);
		char netdev[IF_NAMESIZE];

		if (named ||
		    (rdma_find_netdev(sysfs, device, number, netdev) && is_wanted_netdev(netdev)))
			want_rdma_port(device, number);
	}
}

/* A path's device is a netdev, or else an RDMA port. RoCE's link is counted by its netdev. */
static void want_device(const char *sysfs, const char *name)
{
	char device[RDMA_NAME_SIZE], netdev[IF_NAMESIZE];
	unsigned int number = rdma_parse_name(name, device);

	if (file_exists("%s/class/net/%s", sysfs, name) ||
	    !file_exists("%s/class/infiniband/%s/ports/%u", sysfs, device, number)) {
		want_netdev(sysfs, name);
		return;
	}
	want_rdma_port(device, number);
	if (rdma_find_netdev(sysfs, device, number, netdev) &&
	    file_read_number(0, "%s/class/net/%s/type", sysfs, netdev) == ARPHRD_ETHER)
		want_netdev(sysfs, netdev);
}

/* Only names are listed here: no device that was not asked for is ever read. */
static void choose(const char *sysfs, const struct names *devices, const struct names *patterns)
{
	auto_names struct names netdevs = file_list("*", "%s/class/net", sysfs);
	auto_names struct names rdma = file_list("*", "%s/class/infiniband", sysfs);

	for (size_t i = 0; i < devices->count; i++)
		want_device(sysfs, devices->name[i]);
	for (size_t i = 0; i < netdevs.count; i++)
		if (matches(patterns, netdevs.name[i]) &&
		    file_exists("%s/class/net/%s/ifindex", sysfs, netdevs.name[i]))
			want_netdev(sysfs, netdevs.name[i]);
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
		if (module->busy)
			continue;
		module->port = task->reading.port;
		/* A trial must not be given the serial number of one that was just pulled. */
		if (task->ordered &&
		    module->cage_memory.port.carrier_changes != module->port.carrier_changes)
			module->due = 0;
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
		text_free(&task->rdma_memory.avoided);
		statistics_free(&task->port_memory.statistics);
		pairs_free(&task->settings);
		free(task->home);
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
	reading->deferred = task->deferred;
	task->finished = false;
}

/* A trial reads its own ports before and after. A link that changes has spoilt it anyway. */
static bool can_wait(struct task *task, const char *sysfs, const struct probe_request *request)
{
	uint64_t now = clock_now(), longest = ROUNDS_IN_A_TRIAL * request->interval_ns;

	if (task->kind == READING_MODULE || task->kind == READING_SETTINGS)
		return request->timed;
	if (task->ordered || !task->began || !task->reading.usable)
		return false;
	if (!request->timed)
		return request->thorough && now - task->began < request->interval_ns;
	if (task->kind == READING_PORT && port_carrier_has_changed(sysfs, &task->reading.port))
		task->unsteady_until = now + longest;
	return now >= task->unsteady_until && now - task->began < longest;
}

static bool is_due(const struct task *task)
{
	return task->wanted && !task->busy && clock_now() >= task->due &&
	       (task->kind != READING_MODULE || !task->finished);
}

/* Drivers are asked under one lock of the kernel's: all at once, we would hold it for all. */
static void start_in_turn(const char *sysfs, const struct probe_request *request)
{
	uint64_t last_turn = clock_now() + ALL_TURNS;
	struct task *task;

	TAILQ_FOREACH(task, &tasks, link) {
		struct timespec end = clock_timespec(MIN(clock_now() + LONGEST_TURN, last_turn));

		if (!is_due(task))
			continue;
		task->deferred = can_wait(task, sysfs, request);
		if (task->deferred)
			continue;
		start(task, sysfs, or_empty(request->sysfs));
		while (task->busy &&
		       !pthread_cond_clockwait(&progress, &lock, CLOCK_MONOTONIC, &end))
			;
	}
}

static void choose_tasks(const char *sysfs, const struct probe_request *request)
{
	struct task *task;

	TAILQ_FOREACH(task, &tasks, link)
		task->wanted = task->started = task->deferred = false;
	if (request->ordered.count)
		choose(sysfs, &request->ordered, &(struct names){ 0 });
	TAILQ_FOREACH(task, &tasks, link)
		task->ordered = task->wanted;
	choose(sysfs, &request->devices, &request->patterns);
	for (size_t i = 0; i < MIN(request->settings.count, MOST_SETTINGS_AT_ONCE); i++)
		want(READING_SETTINGS, request->settings.name[i]);
	if (request->module_ns)
		choose_modules();
	drop_unwanted();
}

static void add_settings(json_object *all, const struct task *task)
{
	json_object *its;

	if (!task->started || !task->finished || !task->settings.count)
		return;
	its = json_put(all, task->name, json_new_object());
	list_for_each(setting, &task->settings)
		json_put_string(its, setting->name, setting->value);
}

void sampler_sample(const char *sysfs, const struct probe_request *request,
		    struct probe_board *board, json_object *settings)
{
	struct timespec deadline;
	struct task *task;

	pthread_mutex_lock(&lock);
	choose_tasks(sysfs, request);
	start_in_turn(sysfs, request);
	deadline = clock_timespec(clock_now() + READ_TIMEOUT);
	while (any_awaited(request->thorough) &&
	       !pthread_cond_clockwait(&progress, &lock, CLOCK_MONOTONIC, &deadline))
		;
	board->count = 0;
	TAILQ_FOREACH(task, &tasks, link)
		if (task->kind == READING_SETTINGS)
			add_settings(settings, task);
		else if (task->wanted && board->count < MAX_READINGS)
			publish(task, &board->reading[board->count++], request->module_ns);
	pthread_mutex_unlock(&lock);
}
