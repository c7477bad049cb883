/* The detector of fec_margin: errors that FEC still corrects, and soon may not. */
#pragma once

#include "host/ports/port.h"
#include "watch/recurrence.h"

/* The usual ratio before FEC, which holds for one speed and one code. */
struct fec_level {
	double ratio;
	unsigned int seconds; /* that it is the mean of */
	uint64_t speed;
	enum fec_mode mode;
};

/* Starts zeroed. */
struct fec_margin {
	struct finding finding;
	struct text cause;
	struct persistence persistence;
	struct fec_level level;
	struct port start; /* of the window that is being filled */
};

void fec_margin_update(struct fec_margin *margin, const struct port *port);

/* Closes the finding, and learns the usual ratio anew. */
void fec_margin_accept(struct fec_margin *margin);
