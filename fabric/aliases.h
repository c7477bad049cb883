/* Infers from routes alone which addresses are one switch's. */
#pragma once

#include "fabric/survey.h"

/* Sets the node of each address. */
void survey_find_aliases(struct survey *survey);
