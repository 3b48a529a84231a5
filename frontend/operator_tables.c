#include "frontend/operator_tables.h"

// One line for each file in operators/.
// clang-format off
#define TABLES(X) \
    /* General operators */ \
    X(matrix_operators) \
    /* Neural networks */ \
    /* The end */
// clang-format on

#define AS_DECLARATION(name) extern const OperatorTable name;
TABLES(AS_DECLARATION)

#define AS_ADDRESS(name) &name,
const OperatorTable *const operator_tables[] = {TABLES(AS_ADDRESS) NULL};
