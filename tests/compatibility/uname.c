/* Preloaded while a release is recorded, so that its results do not name the host's kernel. */
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

int uname(struct utsname *system)
{
	if (syscall(SYS_uname, system))
		return -1;
	strcpy(system->release, "6.1.0-example");
	return 0;
}
