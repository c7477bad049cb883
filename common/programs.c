#include "common/programs.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/transport.h"

int programs_enter_folder(void)
{
	char self[PATH_MAX] = "";
	char *slash =
		readlink("/proc/self/exe", self, sizeof(self) - 1) > 0 ? strrchr(self, '/') : NULL;

	if (slash)
		*slash = '\0';
	if (slash && !chdir(self) && !access(transports[TRANSPORT_TCP].program, X_OK))
		return 0;
	return chdir(PKGLIBEXECDIR);
}
