/* Where our own programs are: beside this one in a build tree, or else where they are installed. */
#pragma once

/* Makes that the working directory. */
int programs_enter_folder(void);
