// The sliding windows of convolutions and pools, over the spatial axes of [batch, channels, spatial...].
#pragma once

#include "frontend/lowering.h"

#define WINDOW_ATTRIBUTES "auto_pad dilations kernel_shape pads strides"

typedef struct {
    int64_t size, stride, dilation, before, after;
} Window;

typedef enum { AUTO_PAD_NONE, AUTO_PAD_SAME_UPPER, AUTO_PAD_SAME_LOWER, AUTO_PAD_VALID } AutoPad;

typedef struct {
    int rank;
    AutoPad auto_pad;
    Window along[MAX_RANK];
} Windows;

static inline int64_t window_span(Window window) {
    return (window.size - 1) * window.dilation + 1;
}

Shape spatial_shape(const Node *x);
// An attribute of `count` sizes, each at least `lowest`, which is also their default.
const int64_t *attribute_sizes(const Call *call, const char *name, int count, int64_t lowest);
// The attributes as they are, for a kernel of the given shape.
Windows read_windows(const Call *call, Shape kernel);
// The same, with the padding that `auto_pad` asks for over `image`.
Windows fit_windows(const Call *call, Shape image, Shape kernel);
// Splits a total of padding between the two ends.
void share_padding(Window *window, int64_t total, AutoPad auto_pad);
// How many windows lie wholly within an axis of `size` and its padding. Fails if none does.
int64_t count_positions(const Call *call, Window window, int64_t size);

// A null fill is zero.
Node *pad_for_windows(Node *x, const Windows *windows, Node *fill);
// `count` elements along `axis` from `first` on, with zeros wherever that is outside x.
Node *crop_or_pad(Node *x, int axis, int64_t first, int64_t count);
