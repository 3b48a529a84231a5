// Matrix products, convolutions and tile transforms: each is a matrix of weights times columns read from a tensor.
#include "ir/compute.h"

constexpr int PANEL_WIDTH = 64;
constexpr int BLOCK_WIDTH = 8;

// result[row, position] = the sum over k of weights[row, k] * x[k, position]
typedef struct {
    const Wide *weights;
    int64_t rows;
    const Node *x;
    const void *x_data;
    Shape depth, positions;
    Strides x_along_depth, x_along_positions;
} Product;

// One row of weights times `count` columns of the panel, and perhaps a few more.
static void multiply_reals(const Wide *weights, int64_t depth, const Wide *panel, int64_t count, Wide *sums) {
    for (int64_t first = 0; first < count; first += BLOCK_WIDTH) {
        double block[BLOCK_WIDTH] = {};
        for (int64_t k = 0; k < depth; k++)
            for (int i = 0; i < BLOCK_WIDTH; i++)
                block[i] += weights[k].real * panel[k * PANEL_WIDTH + first + i].real;
        for (int i = 0; i < BLOCK_WIDTH; i++)
            sums[first + i].real = block[i];
    }
}

static void multiply_integers(const Wide *weights, int64_t depth, const Wide *panel, int64_t count, Wide *sums) {
    for (int64_t i = 0; i < count; i++) {
        uint64_t sum = 0;
        for (int64_t k = 0; k < depth; k++)
            sum += weights[k].bits * panel[k * PANEL_WIDTH + i].bits;
        sums[i].bits = sum;
    }
}

// Writes the product's rows one after another, from element `first` of the result.
static void multiply(const Node *node, const Product *product, void *result, int64_t first) {
    bool as_real = type_is_float(node->type);
    int64_t depth = shape_count(product->depth), row_length = shape_count(product->positions);
    Wide *panel = NEW_ARRAY(node->graph->context, Wide, depth * PANEL_WIDTH);
    Strides arrays[] = {product->x_along_positions, dense_strides(product->positions)};
    Walk first_tap = walk_start(product->depth, &product->x_along_depth, 1, 1);
    for (Walk walk = walk_start(product->positions, arrays, 2, PANEL_WIDTH); !walk.done; walk_next(&walk)) {
        Wide *next = panel;
        for (Walk tap = first_tap; !tap.done; walk_next(&tap), next += PANEL_WIDTH) {
            Run run = walk.runs[0];
            run.first += tap.runs[0].first;
            read_wide(product->x->type, product->x_data, run, as_real, next);
        }
        Run run = {first + walk.runs[1].first, 1, walk.runs[1].count};
        for (int64_t row = 0; row < product->rows; row++, run.first += row_length) {
            Wide sums[PANEL_WIDTH];
            (as_real ? multiply_reals : multiply_integers)(product->weights + row * depth, depth, panel, run.count,
                                                           sums);
            write_wide(node->type, result, run, as_real, sums);
        }
    }
    release(node->graph->context, panel);
}

// For an x that is a dense matrix from element `first` on.
static Product matrix_product(const Wide *weights, int64_t rows, const Node *x, const void *data, int64_t first,
                              int64_t depth, int64_t columns) {
    return (Product){weights, rows, x, data, SHAPE(depth), SHAPE(columns), {0, {columns}}, {first, {1}}};
}

void compute_matmul(const Node *node, const void *const *inputs, void *result) {
    int64_t rows = node->shape.dims[1], columns = node->shape.dims[2], depth = node->inputs[0]->shape.dims[2];
    Wide *left = widen(node->inputs[0], inputs[0]);
    for (int64_t batch = 0; batch < node->shape.dims[0]; batch++) {
        Product product = matrix_product(left + batch * rows * depth, rows, node->inputs[1], inputs[1],
                                         batch * depth * columns, depth, columns);
        multiply(node, &product, result, batch * rows * columns);
    }
    release(node->graph->context, left);
}

void compute_conv(const Node *node, const void *const *inputs, void *result) {
    const Node *x = node->inputs[0];
    int64_t groups = node->conv.groups;
    Strides dense = dense_strides(x->shape);
    Product product = {nullptr, node->shape.dims[1] / groups, x, inputs[0], node->inputs[1]->shape, node->shape, dense,
                       dense};
    product.depth.dims[0] = product.positions.dims[0] = product.positions.dims[1] = 1;
    for (int axis = 2; axis < x->shape.rank; axis++) {
        // A step that is never taken may be too large to multiply.
        product.x_along_depth.strides[axis] *= product.depth.dims[axis] > 1 ? node->conv.dilations[axis - 2] : 0;
        product.x_along_positions.strides[axis] *= node->shape.dims[axis] > 1 ? node->conv.strides[axis - 2] : 0;
    }
    Wide *weights = widen(node->inputs[1], inputs[1]);
    for (int64_t part = 0; part < x->shape.dims[0] * groups; part++) {
        product.weights = weights + part % groups * product.rows * shape_count(product.depth);
        product.x_along_positions.offset = part * (shape_span(x->shape, 1, x->shape.rank) / groups);
        multiply(node, &product, result, part * product.rows * shape_count(product.positions));
    }
    release(node->graph->context, weights);
}

void compute_tile_transform(const Node *node, const void *const *inputs, void *result) {
    const Node *x = node->inputs[0];
    int64_t height = x->shape.dims[0], width = x->shape.dims[1], new_width = node->shape.dims[1];
    int64_t rows = shape_span(node->shape, 0, 2), depth = height * width;
    // Both matrices at once: their Kronecker product.
    Wide *weights = NEW_ARRAY(node->graph->context, Wide, rows * depth);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t k = 0; k < depth; k++)
            weights[row * depth + k].real = node->transform.rows[row / new_width * height + k / width] *
                                            node->transform.columns[row % new_width * width + k % width];
    Product product = matrix_product(weights, rows, x, inputs[0], 0, depth, shape_span(x->shape, 2, 4));
    multiply(node, &product, result, 0);
    release(node->graph->context, weights);
}
