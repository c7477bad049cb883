/*
 * Faults over time. The counts cover only a minute, so it is what hosts remember that gives a
 * lasting fault its start and its name, and that knows of past ones. No clock, and no I/O.
 */
#pragma once

#include "fabric/fault.h"

void hurt_path_free(struct hurt_path *path);

/* Whether they are at one place, and both of delay or both of loss; whenever they were. */
bool fault_is_like(const struct fault *a, const struct fault *b);

/* Whether an open one of @faults explains one of its paths instead, and is no vaguer. */
bool faults_supersede(const fault_list *faults, const struct fault *fault);

/* Makes one of those that are alike and meet in time. The earliest names it. */
void faults_merge(fault_list *faults);

/* Each of @found that continues one of @earlier takes its start, and its name for the place. */
void faults_continue(fault_list *found, const fault_list *earlier);

/* Whether @fault, of an earlier round, may be missing only for want of the counts of @unheard. */
bool fault_lacks_witnesses(const struct fault *fault, const struct names *unheard, uint64_t now);

/*
 * Adds to @found, which the counts show, what the hosts' reports have besides. Both other lists are
 * merged. The result has the open faults first, and then the latest.
 */
void faults_recall(fault_list *found, fault_list *remembered, fault_list *unmeasured);
