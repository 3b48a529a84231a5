// Drops the outer taps of a convolution that only ever meet its zero padding. A widely dilated kernel over a small
// image, as in DeepLab's pyramid, may have only its centre left.
#include "passes/passes.h"

#include "ir/build.h"
#include "support/integers.h"

static Node *drop_from_convolution(Node *conv, void *) {
    if (conv->op != OP_CONV || conv->is_constant || !conv->inputs[1]->is_constant || !pads_with_zeros(conv->inputs[0]))
        return conv;
    Node *padded = conv->inputs[0], *image = padded->inputs[0], *weights = conv->inputs[1];
    Node narrower = *padded;
    for (int axis = 2; axis < conv->shape.rank; axis++) {
        int64_t dilation = conv->conv.dilations[axis - 2], before = padded->pad.before[axis];
        int64_t after = padded->shape.dims[axis] - image->shape.dims[axis] - before, taps = weights->shape.dims[axis];
        int64_t travel = (conv->shape.dims[axis] - 1) * conv->conv.strides[axis - 2];
        // Whole dilations come off the padding, so that what is left of it is never negative.
        int64_t first = min64(divide_up(max64(before - travel, 0), dilation), before / dilation);
        int64_t unused = min64(taps - 1 - (before + image->shape.dims[axis] - 1) / dilation, after / dilation);
        int64_t left = taps - first - max64(unused, 0);
        if (left < 1)
            return conv;
        weights = ir_slice(weights, axis, first, left, 1);
        narrower.pad.before[axis] -= first * dilation;
        narrower.shape.dims[axis] -= (taps - left) * dilation;
    }
    return weights == conv->inputs[1] ? conv : ir_conv(ir_move_like(&narrower, image, nullptr), weights, conv->conv);
}

void drop_taps(Program *program) {
    ir_rewrite(program->graph, drop_from_convolution, nullptr);
}
