// All the operators that the frontend knows.
#pragma once

#include "frontend/lowering.h"

// Ends with null.
extern const OperatorTable *const operator_tables[];
