// Matrix products.
#include "frontend/compose.h"
#include "frontend/lowering.h"

static void lower_matmul(Call *call) {
    set_output(call, 0, numpy_matmul(input(call, 0), input(call, 1)));
}

OPERATOR_TABLE(matrix_operators, //
               {.name = "MatMul", .lower = lower_matmul});
