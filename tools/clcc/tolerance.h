// How far a right result may lie from the evaluator's, in the relative L2 norm.
#pragma once

#include "passes/program.h"

// Another order of summation changes a float's last bits, and rounding to a narrow type magnifies that.
bool rounds_coarsely(NodeList nodes, const CompileOptions *options);

static inline double tolerance_for(NodeList nodes, const CompileOptions *options) {
    return rounds_coarsely(nodes, options) ? 1e-2 : 1e-4;
}
