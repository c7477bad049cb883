#include "host/netns.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "config/config.h"

struct netns_path {
	char text[sizeof(NETNS_FOLDER "/") + NAME_SIZE];
};

static struct netns_path path_of(const char *name)
{
	struct netns_path path;

	snprintf(path.text, sizeof(path.text), NETNS_FOLDER "/%s", name);
	return path;
}

int netns_enter(const char *name, struct error *error)
{
	auto_close int fd = -1;

	if (name_check(name, error) < 0)
		return -EINVAL;
	fd = open(path_of(name).text, O_RDONLY | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT)
		return error_set(error, ENOENT, "there is no network namespace %s", name);
	if (fd >= 0 && !setns(fd, CLONE_NEWNET))
		return 0;
	return error_from_errno(error, "cannot enter network namespace %s%s", name,
				errno == EPERM ? ", which takes CAP_SYS_ADMIN" : "");
}

uint64_t netns_identity(const char *name)
{
	struct stat status;

	return stat(path_of(name).text, &status) < 0 ? 0 : status.st_ino;
}

int netns_open_sysfs(struct error *error)
{
	auto_close int context = (int)syscall(SYS_fsopen, "sysfs", FSOPEN_CLOEXEC);
	int mount = -1;

	if (context >= 0 && !syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC,
				     MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV |
					     MOUNT_ATTR_NOEXEC);
	return mount < 0 ? error_from_errno(error, "cannot mount the namespace's sysfs") : mount;
}
