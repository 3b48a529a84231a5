#include "tools/clcc/image_input.h"

#include "ir/build.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr int IMAGE_RANK = 4;
constexpr int FIRST_AXIS = 1;
constexpr int LAST_AXIS = 3;

// Numbers or fractions, with commas between.
static bool parse_values(const char *item, const char *key, ChannelValues *values) {
    if (strncmp(item, key, strlen(key)) != 0 || values->count)
        return false;
    for (const char *cursor = item + strlen(key); values->count < MAX_IMAGE_CHANNELS;) {
        char *end;
        double value = strtod(cursor, &end);
        if (end > cursor && *end == '/')
            value /= strtod(end + 1, &end);
        values->values[values->count++] = value;
        if (end == cursor || !isfinite(value) || *end != ',')
            return end > cursor && isfinite(value) && *end == '\0';
        cursor = end + 1;
    }
    return false;
}

static bool parse_item(const char *item, ImageInput *image) {
    if (!strcmp(item, "rgb") || !strcmp(item, "bgr") || !strcmp(item, "rgba") || !strcmp(item, "bgra")) {
        image->reversed = item[0] == 'b';
        image->has_alpha = item[3] == 'a';
        return true;
    }
    if (!strcmp(item, "nchw") || !strcmp(item, "nhwc")) {
        image->channel_axis = item[1] == 'c' ? FIRST_AXIS : LAST_AXIS;
        return true;
    }
    return parse_values(item, "mean=", &image->mean) || parse_values(item, "scale=", &image->scale) ||
           parse_values(item, "std=", &image->deviation);
}

ImageInput parse_image_input(Context *context, const char *input, const char *spec) {
    ImageInput image = {.input = input};
    for (; *spec; spec += *spec == ':') {
        const char *item = format(context, "%.*s", (int)strcspn(spec, ":"), spec);
        if (!parse_item(item, &image))
            fail(context,
                 "--image-input does not understand '%s'; join with colons any of rgb, bgr, rgba, bgra, nchw, nhwc, "
                 "mean=VALUES, scale=VALUES and std=VALUES, as in %s=bgr:mean=124,116,104:scale=1/58",
                 item, input);
        spec += strlen(item);
    }
    for (int i = 0; i < image.deviation.count; i++)
        if (image.deviation.values[i] == 0)
            fail(context, "--image-input cannot divide by a std of zero");
    return image;
}

static int find_channel_axis(Context *context, const ImageInput *image, const Node *input) {
    const int64_t *dims = input->shape.dims;
    const char *problem = format(context, "--image-input: '%s' is %s %s", image->input, type_name(input->type),
                                 shape_text(context, input->shape));
    bool first_fits = dims[FIRST_AXIS] <= MAX_IMAGE_CHANNELS && image->channel_axis != LAST_AXIS;
    bool last_fits = dims[LAST_AXIS] <= MAX_IMAGE_CHANNELS && image->channel_axis != FIRST_AXIS;
    if (!type_is_float(input->type) || input->shape.rank != IMAGE_RANK || (!first_fits && !last_fits))
        fail(context, "%s, and an image has floats on four axes, with at most %d channels", problem,
             MAX_IMAGE_CHANNELS);
    if (first_fits && last_fits)
        fail(context, "%s, so its layout is not clear; add nchw or nhwc", problem);
    int axis = first_fits ? FIRST_AXIS : LAST_AXIS;
    if ((image->reversed || image->has_alpha) && dims[axis] != 3)
        fail(context, "%s, and bgr, rgba and bgra are for three channels", problem);
    const ChannelValues *lists[] = {&image->mean, &image->scale, &image->deviation};
    for (int i = 0; i < COUNT_OF(lists); i++)
        if (lists[i]->count > 1 && lists[i]->count != dims[axis])
            fail(context, "%s, so give one value or %d, not %d", problem, (int)dims[axis], lists[i]->count);
    return axis;
}

static double channel_value(const ChannelValues *values, int channel, double missing) {
    return values->count ? values->values[channel % values->count] : missing;
}

static Node *normalize(Node *x, int axis, const ImageInput *image) {
    Graph *graph = x->graph;
    float *means = NEW_ARRAY(graph->context, float, MAX_IMAGE_CHANNELS);
    float *scales = NEW_ARRAY(graph->context, float, MAX_IMAGE_CHANNELS);
    for (int channel = 0; channel < MAX_IMAGE_CHANNELS; channel++) {
        means[channel] = (float)channel_value(&image->mean, channel, 0);
        scales[channel] =
            (float)(channel_value(&image->scale, channel, 1) / channel_value(&image->deviation, channel, 1));
    }
    Shape shape = SHAPE(1, 1, 1, 1);
    shape.dims[axis] = x->shape.dims[axis];
    if (image->mean.count)
        x = ir_subtract(x, ir_constant(graph, TYPE_F32, shape, means));
    if (image->scale.count || image->deviation.count)
        x = ir_multiply(x, ir_constant(graph, TYPE_F32, shape, scales));
    return x;
}

typedef struct {
    Node *input;
    const ImageInput *image;
} Rewrite;

// The input node itself becomes the frame, and its readers get what it used to be.
static Node *rewrite_input(Node *node, void *state) {
    static const Origin origin = {"image-input", "ImageInput"};
    const Rewrite *rewrite = state;
    if (node != rewrite->input)
        return node;
    const ImageInput *image = rewrite->image;
    int axis = find_channel_axis(node->graph->context, image, node);
    Type type = node->type;
    Shape shape = node->shape;
    int64_t channels = shape.dims[axis], *sides = &shape.dims[axis == FIRST_AXIS ? 2 : 1];
    node->type = TYPE_U8;
    node->shape = SHAPE(shape.dims[0], sides[0], sides[1], channels + image->has_alpha);
    node->graph->origin = &origin;
    Node *colours = ir_slice(node, LAST_AXIS, image->reversed ? channels - 1 : 0, channels, image->reversed ? -1 : 1);
    return ir_cast(normalize(ir_cast(ir_move_axis(colours, LAST_AXIS, axis), TYPE_F32), axis, image), type);
}

void apply_image_input(Node *input, const ImageInput *image) {
    ir_rewrite(input->graph, rewrite_input, &(Rewrite){input, image});
}
