#include "common/programs.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/transport.h"

/* Empty if it cannot be told. */
static void find_own_folder(char folder[PATH_MAX])
{
	char *slash;

	memset(folder, 0, PATH_MAX);
	slash = readlink("/proc/self/exe", folder, PATH_MAX - 1) > 0 ? strrchr(folder, '/') : NULL;
	*(slash ? slash : folder) = '\0';
}

int programs_enter_folder(void)
{
	char folder[PATH_MAX];

	find_own_folder(folder);
	if (!chdir(folder) && !access(transports[TRANSPORT_TCP].program, X_OK))
		return 0;
	return chdir(PKGLIBEXECDIR);
}

void programs_find_daemon(struct text *path)
{
	char folder[PATH_MAX];

	find_own_folder(folder);
	text_addf(path, "%s/warmwired", folder);
	if (*folder && !access(path->data, X_OK))
		return;
	text_clear(path);
	text_add(path, SBINDIR "/warmwired");
}
