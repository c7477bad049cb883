#include "common/programs.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/transport.h"

/* Empty if it cannot be told. */
static void find_own_folder(char folder[PATH_MAX])
{
	char *slash;

	memset(folder, 0, PATH_MAX);
	slash = readlink("/proc/self/exe", folder, PATH_MAX - 1) > 0 ? strrchr(folder, '/') : NULL;
	*(slash ? slash : folder) = '\0';
}

static void find_programs(char folder[PATH_MAX])
{
	find_own_folder(folder);
	if (!*folder || !file_exists("%s/%s", folder, transports[TRANSPORT_TCP].program))
		text_copy(folder, PATH_MAX, PKGLIBEXECDIR);
}

int programs_enter_folder(void)
{
	char folder[PATH_MAX];

	find_programs(folder);
	return chdir(folder);
}

bool programs_include(const char *program)
{
	char folder[PATH_MAX];

	find_programs(folder);
	return file_exists("%s/%s", folder, program);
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
