// The IR: a list of nodes, each after its inputs. A node is one primitive and the one tensor that it yields.
// Tensors are dense and row-major here; how they lie in device memory is decided by the passes.
#pragma once

#include "ir/type.h"

typedef enum {
    OP_INPUT,
    OP_CONSTANT,
    // A constant that the passes have put in device memory. It is not `is_constant`, so views of it stay views.
    OP_WEIGHTS,
    // function(inputs...). All inputs have the node's rank, and each of their axes has the node's size, or 1.
    OP_ELEMENTWISE,
    OP_RESHAPE,
    // Transpose, slice, broadcast and sliding window in one: see `View`.
    OP_VIEW,
    // (x, fill): `fill` is a scalar, read in PAD_CONSTANT mode only.
    OP_PAD,
    OP_CONCAT,
    // (data, indices), of one rank: out[.., i, ..] = data[.., indices[.., i, ..], ..] along `axis`. On every other axis
    // the two broadcast. A negative index counts from the end; one still out of range is clamped.
    OP_GATHER,
    // (data, indices, updates): `data`, with out[.., indices[.., i, ..], ..] = combine(itself, updates[.., i, ..]) for
    // each i in order. `updates` has data's size on every other axis, and `indices` broadcasts to it. A negative index
    // counts from the end; one still out of range is skipped.
    OP_SCATTER,
    // Combines the axes in `reduce.axes`, which stay with size 1.
    OP_REDUCE,
    // The int64 position of the first largest (or smallest) element along `axis`, which stays with size 1.
    OP_ARG_REDUCE,
    // The int64 positions of the first elements along `axis` in sorted order. Stable; NaN is the largest value.
    OP_SORT,
    // The running, inclusive combination along `axis`.
    OP_SCAN,
    // Rescales each row, the elements that differ only in `normalize.axes`: see `Normalization`.
    OP_NORMALIZE,
    // [batch, m, k] x [batch, k, n]. int8 operands give int32; any other type gives itself.
    OP_MATMUL,
    // (x [n, channels, spatial...], weights [outputs, channels / groups, kernel...]), typed as OP_MATMUL is.
    // Padding is an OP_PAD before it, and a bias an addition after it.
    OP_CONV,
    // [h, w, tiles, channels] -> rows * x * transpose(columns) over the first two axes: Winograd's transforms.
    OP_TILE_TRANSFORM,
    // A recurrent layer over a whole sequence: see ir/recurrence.h.
    OP_RECURRENCE,
    OP_COUNT,
} Op;

// X(name, arity). Operands share one type, which is the result's, unless a comment says otherwise.
// Integers wrap, and one divided by zero gives zero. A right shift fills with the sign, and a shift that is negative,
// or by the type's width or more, leaves only its fill.
#define FUNCTIONS(X)                                                                                                   \
    X(COPY, 1)                                                                                                         \
    X(CAST, 1)    /* to any type, as set_element_real and set_element_integer do */                                    \
    X(BITCAST, 1) /* to a type of the same size */                                                                     \
    X(NEGATE, 1)                                                                                                       \
    X(ABS, 1)                                                                                                          \
    X(FLOOR, 1) /* from here to SIGMOID: floats only */                                                                \
    X(CEIL, 1)                                                                                                         \
    X(ROUND, 1) /* half to even */                                                                                     \
    X(SQRT, 1)                                                                                                         \
    X(EXP, 1)                                                                                                          \
    X(EXPM1, 1)                                                                                                        \
    X(LOG, 1)                                                                                                          \
    X(LOG1P, 1)                                                                                                        \
    X(SIN, 1)                                                                                                          \
    X(COS, 1)                                                                                                          \
    X(TAN, 1)                                                                                                          \
    X(ASIN, 1)                                                                                                         \
    X(ACOS, 1)                                                                                                         \
    X(ATAN, 1)                                                                                                         \
    X(SINH, 1)                                                                                                         \
    X(COSH, 1)                                                                                                         \
    X(TANH, 1)                                                                                                         \
    X(ASINH, 1)                                                                                                        \
    X(ACOSH, 1)                                                                                                        \
    X(ATANH, 1)                                                                                                        \
    X(ERF, 1)                                                                                                          \
    X(SIGMOID, 1)                                                                                                      \
    X(ADD, 2)                                                                                                          \
    X(SUBTRACT, 2)                                                                                                     \
    X(MULTIPLY, 2)                                                                                                     \
    X(DIVIDE, 2)    /* integers: toward zero */                                                                        \
    X(REMAINDER, 2) /* with the sign of the dividend */                                                                \
    X(POWER, 2)     /* integers: exact; a negative exponent gives the real result cut toward zero, or 0 for base 0 */  \
    X(MIN, 2)       /* NaN if either is NaN */                                                                         \
    X(MAX, 2)                                                                                                          \
    X(AND, 2) /* from here to SHIFT_RIGHT: bitwise, on integers and bool */                                            \
    X(OR, 2)                                                                                                           \
    X(XOR, 2)                                                                                                          \
    X(SHIFT_LEFT, 2)                                                                                                   \
    X(SHIFT_RIGHT, 2)                                                                                                  \
    X(EQUAL, 2) /* from here to LESS_EQUAL: the result is bool */                                                      \
    X(LESS, 2)                                                                                                         \
    X(LESS_EQUAL, 2)                                                                                                   \
    X(SELECT, 3)     /* (bool, if true, if false) */                                                                   \
    X(QUANTIZE, 3)   /* (x, scale, zero): saturate(round(x / scale) + zero), in the type of `zero`; NaN is lowest */   \
    X(DEQUANTIZE, 3) /* (q, scale, zero): (q - zero) * scale, in the type of `scale`, which may be int32 */

#define AS_ENUMERATOR(name, arity) FN_##name,
typedef enum { FUNCTIONS(AS_ENUMERATOR) FN_COUNT } Function;
#undef AS_ENUMERATOR

// The input's coordinate on axis a is start[a], plus step[b] * (the output's coordinate on b) for each b whose
// source[b] is a. An axis that moves nothing (a broadcast, or size 1) has step 0 and source -1.
typedef struct {
    int source[MAX_RANK];
    int64_t step[MAX_RANK];
    int64_t start[MAX_RANK];
} View;

typedef enum { PAD_CONSTANT, PAD_EDGE, PAD_REFLECT, PAD_WRAP } PadMode;

typedef enum {
    NORMALIZE_SOFTMAX,
    NORMALIZE_LOG_SOFTMAX,
    NORMALIZE_STANDARD, // (x - mean) / sqrt(variance + epsilon)
    NORMALIZE_RMS,      // x / sqrt(mean(x * x) + epsilon)
} Normalization;

constexpr int MAX_SPATIAL_RANK = 3;

typedef struct {
    int64_t groups;
    int64_t strides[MAX_SPATIAL_RANK], dilations[MAX_SPATIAL_RANK];
} Convolution;

// Bit a stands for axis a.
typedef unsigned AxisSet;

// The model's node that an IR node came from.
typedef struct {
    const char *name, *operator_name;
} Origin;

typedef struct Node {
    struct Graph *graph;
    int id; // the place in graph->nodes
    Op op;
    Type type;
    Shape shape;
    struct Node **inputs;
    int input_count;
    const Origin *origin; // null for inputs and weights
    // Known at compile time: it depends on no input, or is empty. Constants are evaluated only when they are needed.
    bool is_constant;
    const void *data;          // of an OP_CONSTANT, or of a constant that ir_constant_data has evaluated
    int users;                 // readers and outputs, as counted by ir_prune
    struct Decision *decision; // of a product or a transform, once the passes have scheduled it
    const struct Chain *chain; // of a layer that shares its launch with others: see passes/chain.h
    bool is_nested;            // a layer that a later one's kernel computes, so that it is never stored
    int axis;                  // concat, gather, scatter, arg-reduce, sort, scan
    // A promise to the kernel: along the axis, a sort's operand or a scatter's indices are sorted runs of this length.
    int64_t sorted_run;
    union {
        Function function; // elementwise; scatter (COPY, ADD, MULTIPLY, MIN, MAX); scan (ADD, MULTIPLY)
        View view;
        struct {
            struct Node *contents; // a constant of the node's shape, in the type that is stored
            int64_t image_width;   // in pixels of 4 elements, or 0 for a buffer
        } weights;
        struct {
            PadMode mode;
            int64_t before[MAX_RANK];
        } pad;
        struct {
            Function function; // ADD, MULTIPLY, MIN, MAX
            AxisSet axes;
        } reduce;
        bool largest_first; // arg-reduce, sort
        struct {
            Normalization kind;
            AxisSet axes;
            double epsilon;
        } normalize;
        Convolution conv;
        struct {
            const double *rows, *columns; // row-major: [new h, h] and [new w, w]
        } transform;
        const struct Recurrence *recurrence;
    };
} Node;

typedef LIST(Node *) NodeList;

typedef struct {
    const char *name;
    Node *node;
} Port;

typedef struct Graph {
    Context *context;
    NodeList nodes;
    LIST(Port) inputs, outputs;
    const Origin *origin; // given to the nodes that are built next
} Graph;

Graph *ir_graph(Context *context);

// Appends a node, after checking that its size is within the limits. The functions of ir/build.h are built on this.
Node *ir_node(Graph *graph, Op op, Type type, Shape shape, Node *const *inputs, int input_count);

// Drops what no output needs, numbers the rest again, and counts each node's users.
void ir_prune(Graph *graph);

// Offers each node in order to `rule`, its inputs already replaced. The rule returns the node, or an equal one to use
// in its place, which takes over its count of users. Prunes the graph afterwards.
void ir_rewrite(Graph *graph, Node *(*rule)(Node *node, void *state), void *state);

const char *op_name(Op op);
const char *function_name(Function function);
int function_arity(Function function);

static inline bool is_function(const Node *node, Function function) {
    return node->op == OP_ELEMENTWISE && node->function == function;
}

// The products in each element of an OP_MATMUL or an OP_CONV that is not empty.
static inline int64_t product_depth(const Node *node) {
    return node->op == OP_MATMUL ? node->inputs[0]->shape.dims[2]
                                 : shape_count(node->inputs[1]->shape) / node->shape.dims[1];
}

// Whether it takes a device many instructions.
static inline bool is_slow_function(Function function) {
    return (function >= FN_SQRT && function <= FN_SIGMOID) || (function >= FN_DIVIDE && function <= FN_POWER) ||
           function == FN_QUANTIZE;
}

static inline bool has_axis(AxisSet axes, int axis) {
    return axes >> axis & 1;
}
