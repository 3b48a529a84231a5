// The .plan file, as its reader and its writer both know it. docs/plan-format.md gives the layout.
#pragma once

#include "include/clcc_plan.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "plans and their weights are little-endian");

#define PLAN_MAGIC "CLCCPLAN"
enum { PLAN_MAGIC_SIZE = sizeof PLAN_MAGIC - 1, PLAN_VERSION = 1, PLAN_WEIGHTS_ALIGNMENT = 64 };

// Refuses a plan with an index or a size that is out of range.
clcc_status clcc_plan_check(const clcc_plan *plan, clcc_error *error);
// Of a plan from clcc_plan_read.
uint64_t clcc_plan_checksum(const clcc_plan *plan);
