#include "frontend/operator_tables.h"

// One line for each file in operators/.
// clang-format off
#define TABLES(X) \
    /* General operators */ \
    X(activation_operators) \
    X(arithmetic_operators) \
    X(constant_operators) \
    X(control_operators) \
    X(einsum_operators) \
    X(indexing_operators) \
    X(matrix_operators) \
    X(packing_operators) \
    X(reduction_operators) \
    X(sequence_operators) \
    X(shape_operators) \
    /* Neural networks */ \
    X(convolution_operators) \
    X(normalization_operators) \
    X(pooling_operators) \
    X(quantized_operators) \
    X(gguf_operators) \
    X(recurrent_operators) \
    X(resize_operators) \
    X(sampling_operators) \
    X(attention_operators) \
    X(linear_attention_operators) \
    X(signal_operators) \
    X(loss_operators) \
    /* The end */
// clang-format on

#define AS_DECLARATION(name) extern const OperatorTable name;
TABLES(AS_DECLARATION)

#define AS_ADDRESS(name) &name,
const OperatorTable *const operator_tables[] = {TABLES(AS_ADDRESS) nullptr};
