/* Where our own programs are: beside this one in a build tree, or else where they are installed. */
#pragma once

#include "common/text.h"

/* Makes the workers' folder the working directory. */
int programs_enter_folder(void);

bool programs_include(const char *program);

void programs_find_daemon(struct text *path);
