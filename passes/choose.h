// Chooses the schedule of a convolution or a matrix product.
#pragma once

#include "passes/tiling.h"

// From the tuning file, then --conv-method, then the target's rules or its cost model.
Decision decide(Context *context, const Problem *problem, const CompileOptions *options, bool hosts_stage);
// The estimate for the default schedule. Passes go by it, since a tuning file must not change which layers there are.
double untuned_nanoseconds(Context *context, const Problem *problem, const CompileOptions *options);

// What the target's rules, or its cost model, make of the forced fields. The rules need a method. It may be illegal.
Schedule complete_schedule(const Problem *problem, const Target *target, const Schedule *forced);

// The target's local size for some work, cut down to the range.
void choose_local_size(const Architecture *architecture, Work work, const int64_t *range, int *local);
// Whether a depthwise convolution hosts the pointwise one before it by default; if so, `fused` gets its schedule.
bool fuse_by_rule(const Problem *problem, const Target *target, Schedule forced, Schedule *fused);
