/* A fault in words. */
#pragma once

#include "fabric/fault.h"

/* Sets its summary from the rest of it. */
void fault_summarise(struct fault *fault);
