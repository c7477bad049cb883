/*
 * The shm provider keeps a file for each endpoint, and removes it at close. Workers are killed
 * instead, so each removes its own once the other end has it mapped, and those of the dead.
 */
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "transports/ofi/ofi.h"

#define SCHEME "fi_shm://"
#define PREFIX "warmwire-ofi-"

static void unlink_orphans(void)
{
	auto_names struct names files = file_list(PREFIX "[1-9]*", "/dev/shm");

	for (size_t i = 0; i < files.count; i++)
		if (kill((pid_t)strtol(files.name[i] + strlen(PREFIX), NULL, 10), 0) < 0 &&
		    errno == ESRCH)
			shm_unlink(files.name[i]);
}

/* The provider adds the endpoint's number. By the PID alone, another host's end might be found. */
void shared_memory_name(struct fi_info *info, uint64_t token)
{
	struct text name = { 0 };

	unlink_orphans();
	text_addf(&name, SCHEME PREFIX "%d-%x", getpid(), (unsigned int)token);
	free(info->src_addr);
	info->src_addr = name.data;
	info->src_addrlen = name.length + 1;
}

void shared_memory_unlink(const struct channel *channel)
{
	char name[256] = "";
	size_t length = sizeof(name) - 1;

	if (channel->network->provider->local &&
	    !fi_getname(&channel->endpoint->fid, name, &length) && strstr(name, PREFIX))
		shm_unlink(strstr(name, PREFIX));
}
