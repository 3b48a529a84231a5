// Products, triangles and determinants of matrices.
#include "frontend/compose.h"
#include "frontend/lowering.h"
#include "ir/check.h"

#include <math.h>

// Each step of the elimination is a few launches.
constexpr int MAX_DETERMINANT_SIZE = 64;

static void lower_matmul(Call *call) {
    set_output(call, 0, ir_cast(numpy_matmul(input(call, 0), input(call, 1)), input(call, 0)->type));
}

static Node *matrix_input(const Call *call, int index) {
    Node *x = input(call, index);
    if (x->shape.rank != 2)
        fail(call->context, "input %d must be a matrix, but is %s", index, describe(x));
    return x;
}

static Node *gemm_operand(const Call *call, Node *x, const char *transposed) {
    int rank = x->shape.rank;
    return rank > 1 && attribute_integer(call, transposed, 0) ? ir_move_axis(x, rank - 1, rank - 2) : x;
}

static Node *scale_by_attribute(const Call *call, Node *x, const char *name) {
    double factor = attribute_real(call, name, 1);
    if (!type_is_float(x->type) && (factor != floor(factor) || factor < type_lowest(x->type)))
        fail(call->context, "%s is %g, which %s cannot hold", name, factor, type_name(x->type));
    return scale_by(x, factor);
}

static void lower_gemm(Call *call) {
    Node *a = gemm_operand(call, call->opset < 29 ? matrix_input(call, 0) : input(call, 0), "transA");
    Node *b = gemm_operand(call, matrix_input(call, 1), "transB");
    Node *y = scale_by_attribute(call, numpy_matmul(a, b), "alpha");
    if (has_input(call, 2) && attribute_real(call, "beta", 1) != 0) {
        Node *sum = ir_add(y, scale_by_attribute(call, input(call, 2), "beta"));
        if (!shape_equal(sum->shape, y->shape))
            fail(call->context, "cannot add %s to the product, %s", describe(input(call, 2)), describe(y));
        y = sum;
    }
    set_output(call, 0, y);
}

// For each element of x's last two axes, how far above the main diagonal it lies.
static Node *diagonal_offsets(Node *x) {
    int rank = x->shape.rank;
    check_axis(x, rank - 2);
    Node *rows = along_axis(iota(x->graph, TYPE_I64, x->shape.dims[rank - 2]), 0, 2);
    return ir_subtract(iota(x->graph, TYPE_I64, x->shape.dims[rank - 1]), rows);
}

static void lower_trilu(Call *call) {
    Node *x = input(call, 0), *offsets = diagonal_offsets(x);
    Node *diagonal = has_input(call, 1) ? ir_reshape(input(call, 1), (Shape){}) : ir_like(offsets, 0);
    Node *is_kept = attribute_integer(call, "upper", 1) ? ir_binary(FN_LESS_EQUAL, diagonal, offsets)
                                                        : ir_binary(FN_LESS_EQUAL, offsets, diagonal);
    set_output(call, 0, choose(is_kept, x, ir_like(x, 0)));
}

static void lower_eye_like(Call *call) {
    Node *diagonal = integer_scalar(call->graph, attribute_integer(call, "k", 0));
    Node *is_one = ir_binary(FN_EQUAL, diagonal_offsets(matrix_input(call, 0)), diagonal);
    Type type = element_type(call->context, attribute_integer(call, "dtype", input_element(call, 0)));
    set_output(call, 0, ir_cast(is_one, type));
}

static Node *first_along(Node *x, int axis) {
    return ir_slice(x, axis, 0, 1, 1);
}

static Node *rest_along(Node *x, int axis) {
    return ir_slice(x, axis, 1, x->shape.dims[axis] - 1, 1);
}

// One step of Gaussian elimination on [batch, n, n], with the largest element of the first column as the pivot.
// Returns what is left, [batch, n - 1, n - 1], and multiplies `determinant` by the pivot.
static Node *eliminate_first_column(Node *matrices, Node **determinant) {
    Node *pivot_index = ir_arg_reduce(ir_unary(FN_ABS, first_along(matrices, 2)), 1, true);
    Node *pivot_row = ir_gather(matrices, pivot_index, 1), *pivot = first_along(pivot_row, 2);
    Node *row_indices = along_axis(iota(matrices->graph, TYPE_I64, matrices->shape.dims[1]), 1, 3);
    Node *is_pivot = ir_binary(FN_EQUAL, row_indices, pivot_index);
    *determinant = ir_multiply(*determinant, choose(first_along(is_pivot, 1), pivot, ir_unary(FN_NEGATE, pivot)));
    Node *others = choose(rest_along(is_pivot, 1), first_along(matrices, 1), rest_along(matrices, 1));
    Node *divisor = choose(ir_binary(FN_EQUAL, pivot, ir_like(pivot, 0)), ir_like(pivot, 1), pivot);
    Node *factors = ir_divide(first_along(others, 2), divisor);
    return ir_subtract(rest_along(others, 2), ir_multiply(factors, rest_along(pivot_row, 2)));
}

static void lower_det(Call *call) {
    Node *x = input(call, 0);
    int rank = x->shape.rank;
    check_float(x);
    if (rank < 2 || x->shape.dims[rank - 1] != x->shape.dims[rank - 2] ||
        x->shape.dims[rank - 1] > MAX_DETERMINANT_SIZE)
        fail(call->context, "expected square matrices of at most %d rows, but got %s", MAX_DETERMINANT_SIZE,
             describe(x));
    Shape batch = shape_splice(call->context, x->shape, rank - 2, rank, (Shape){});
    Node *matrices = reshape_axes(widen_half(x), 0, rank - 2, SHAPE(shape_count(batch)));
    Node *determinant = filled(call->graph, matrices->type, SHAPE(shape_count(batch), 1, 1), 1);
    while (matrices->shape.dims[1] > 0)
        matrices = eliminate_first_column(matrices, &determinant);
    set_output(call, 0, ir_cast(ir_reshape(determinant, batch), x->type));
}

// clang-format off
OPERATOR_TABLE(matrix_operators,
    {.name = "Det", .lower = lower_det, .limits = "matrices of up to 64 rows"},
    {.name = "EyeLike", .lower = lower_eye_like, .attributes = "dtype k"},
    {.name = "Gemm", .lower = lower_gemm, .attributes = "alpha beta broadcast transA transB"},
    {.name = "MatMul", .lower = lower_matmul},
    {.name = "Trilu", .lower = lower_trilu, .attributes = "upper"});
// clang-format on
