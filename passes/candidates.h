// The schedules worth trying for a problem.
#pragma once

#include "passes/tiling.h"

// One work-item for each output, with nothing special: what a schedule is in every field that no one chose.
extern const Schedule plain_schedule;

// Calls `visit` with each legal candidate, after putting the fields of `forced` into it.
void visit_candidates(const Problem *problem, const Target *target, const Schedule *forced,
                      void (*visit)(const Schedule *candidate, void *state), void *state);

// The cost model's first choice among them. Where there is none, an illegal schedule that shows why.
Schedule cheapest_schedule(const Problem *problem, const Target *target, const Schedule *forced);
