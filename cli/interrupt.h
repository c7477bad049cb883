/* Ctrl-C, for commands that must cancel what they have asked a daemon for. */
#pragma once

#include <stdbool.h>

/* From now on the first interrupt is only noted. A second one ends the program. */
void interrupt_catch(void);
bool interrupted(void);
