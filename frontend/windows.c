#include "frontend/windows.h"

#include "frontend/compose.h"
#include "ir/check.h"
#include "support/integers.h"

Shape spatial_shape(const Node *x) {
    if (x->shape.rank < 3)
        fail(x->graph->context, "expected batch, channel and spatial axes, but got %s", describe(x));
    return shape_splice(x->graph->context, x->shape, 0, 2, (Shape){});
}

static void check_size(const Call *call, const char *name, int64_t size, int64_t lowest) {
    if (size < lowest || size > INT32_MAX)
        fail(call->context, "%lld is out of range for %s", (long long)size, name);
}

const int64_t *attribute_sizes(const Call *call, const char *name, int count, int64_t lowest) {
    Integers given = attribute_integers(call, name);
    if (given.count && given.count != count)
        fail(call->context, "%s has %d values, but needs %d", name, given.count, count);
    int64_t *sizes = NEW_ARRAY(call->context, int64_t, count);
    for (int i = 0; i < count; i++) {
        sizes[i] = given.count ? given.items[i] : lowest;
        check_size(call, name, sizes[i], lowest);
    }
    return sizes;
}

Windows read_windows(const Call *call, Shape kernel) {
    Windows windows = {.rank = kernel.rank};
    windows.auto_pad = (AutoPad)attribute_choice(call, "auto_pad", "NOTSET SAME_UPPER SAME_LOWER VALID");
    const int64_t *strides = attribute_sizes(call, "strides", kernel.rank, 1);
    const int64_t *dilations = attribute_sizes(call, "dilations", kernel.rank, 1);
    const int64_t *pads = attribute_sizes(call, "pads", 2 * kernel.rank, 0);
    Shape declared = shape_from_integers(call, attribute_integers(call, "kernel_shape"));
    if (declared.rank && !shape_equal(declared, kernel))
        fail(call->context, "kernel_shape is %s, but the weights have %s", shape_text(call->context, declared),
             shape_text(call->context, kernel));
    for (int i = 0; i < kernel.rank; i++) {
        check_size(call, "the kernel's size", kernel.dims[i], 1);
        bool is_explicit = windows.auto_pad == AUTO_PAD_NONE;
        windows.along[i] = (Window){kernel.dims[i], strides[i], dilations[i], is_explicit ? pads[i] : 0,
                                    is_explicit ? pads[kernel.rank + i] : 0};
        check_size(call, "the span of a dilated kernel", window_span(windows.along[i]), 1);
    }
    return windows;
}

void share_padding(Window *window, int64_t total, AutoPad auto_pad) {
    total = max64(total, 0);
    window->before = auto_pad == AUTO_PAD_SAME_UPPER ? total / 2 : total - total / 2;
    window->after = total - window->before;
}

Windows fit_windows(const Call *call, Shape image, Shape kernel) {
    if (image.rank != kernel.rank)
        fail(call->context, "a kernel of %s does not fit %d spatial axes", shape_text(call->context, kernel),
             image.rank);
    Windows windows = read_windows(call, kernel);
    bool keeps_size = windows.auto_pad == AUTO_PAD_SAME_UPPER || windows.auto_pad == AUTO_PAD_SAME_LOWER;
    for (int i = 0; keeps_size && i < windows.rank; i++) {
        Window *window = &windows.along[i];
        int64_t covered = round_up(image.dims[i], window->stride) - window->stride + window_span(*window);
        share_padding(window, covered - image.dims[i], windows.auto_pad);
    }
    return windows;
}

int64_t count_positions(const Call *call, Window window, int64_t size) {
    int64_t padded = window.before + size + window.after;
    if (padded < window_span(window))
        fail(call->context,
             "a window that spans %lld does not fit an axis of %lld with its padding; the input is too small",
             (long long)window_span(window), (long long)padded);
    return (padded - window_span(window)) / window.stride + 1;
}

Node *pad_for_windows(Node *x, const Windows *windows, Node *fill) {
    int64_t before[MAX_RANK] = {}, after[MAX_RANK] = {};
    for (int i = 0; i < windows->rank; i++) {
        before[2 + i] = windows->along[i].before;
        after[2 + i] = windows->along[i].after;
    }
    return ir_pad(x, before, after, PAD_CONSTANT, fill);
}

Node *crop_or_pad(Node *x, int axis, int64_t first, int64_t count) {
    check_axis(x, axis);
    Node *padded = ir_pad_axis(x, axis, max64(-first, 0), max64(first + count - x->shape.dims[axis], 0));
    return ir_slice(padded, axis, max64(first, 0), count, 1);
}
