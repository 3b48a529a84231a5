// The one report of all the nodes that cannot be compiled.
#pragma once

#include "frontend/order.h"
#include "frontend/site.h"

// `steps` and `outputs` are those of the model's graph, which `scope` has lowered as far as it could.
const char *report_problems(const Scope *scope, StepList steps, StringList outputs);
