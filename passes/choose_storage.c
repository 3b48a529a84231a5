// Chooses the type of each scratch buffer, and shortens those of a banded Winograd convolution to one band.
#include "passes/passes.h"

#include "passes/precision.h"
#include "passes/tiling.h"

static bool computes_kept_node(const Kernel *kernel, const CompileOptions *options) {
    for (int i = 0; i < kernel->nodes.count; i++)
        if (is_kept_fp32(kernel->nodes.items[i], options))
            return true;
    return false;
}

static void keep_in_fp32(Buffer *buffer) {
    if (buffer->kind == BUFFER_SCRATCH && buffer->type == TYPE_F16)
        buffer->type = TYPE_F32;
}

// Sums, means and variances are few, and what is computed from them often cancels.
static bool stores_statistics(const Kernel *kernel) {
    const Node *anchor = kernel->anchor;
    return !kernel->is_map && anchor->op == OP_REDUCE && anchor->reduce.function != FN_MAX &&
           anchor->reduce.function != FN_MIN;
}

// Winograd's product reads the transformed input, and stores what the output transform reads.
static void fit_winograd_scratch(const Program *program, const Kernel *product) {
    const Decision *decision = product->anchor->decision;
    WinogradTiling tiling =
        winograd_tiling(&decision->problem, &decision->schedule, program->options->target->architecture);
    Buffer *between[] = {product->reads.items[0], product->stores.items[0].place.buffer};
    for (int i = 0; i < COUNT_OF(between); i++) {
        if (!tiling.is_half)
            keep_in_fp32(between[i]);
        between[i]->band_axis = between[i]->shape.rank - 2;
        between[i]->shape.dims[between[i]->band_axis] = tiling.band_tiles;
    }
}

void choose_storage(Program *program) {
    for (int i = 0; i < program->buffers.count; i++) {
        Buffer *buffer = program->buffers.items[i];
        if (buffer->kind == BUFFER_SCRATCH && wants_half(buffer->node, program->options))
            buffer->type = TYPE_F16;
        else
            keep_in_fp32(buffer);
    }
    for (int i = 0; i < program->kernels.count; i++) {
        const Kernel *kernel = program->kernels.items[i];
        const Decision *decision = kernel_decision(kernel);
        bool is_kept = computes_kept_node(kernel, program->options);
        for (int j = 0; j < kernel->reads.count && is_kept; j++)
            keep_in_fp32(kernel->reads.items[j]);
        for (int j = 0; j < kernel->stores.count && (is_kept || stores_statistics(kernel)); j++)
            keep_in_fp32(kernel->stores.items[j].place.buffer);
        if (decision && decision->schedule.method == METHOD_WINOGRAD && kernel->anchor->op == OP_MATMUL)
            fit_winograd_scratch(program, kernel);
    }
}
