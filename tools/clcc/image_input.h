// --image-input: makes a float image input take uint8 NHWC frames, as a camera gives them.
#pragma once

#include "ir/graph.h"

constexpr int MAX_IMAGE_CHANNELS = 4;

// One value for all channels, or one for each of the model's channels. None leaves the pixels as they are.
typedef struct {
    int count;
    double values[MAX_IMAGE_CHANNELS];
} ChannelValues;

// The model sees (pixel - mean) * scale / deviation.
typedef struct {
    const char *input;
    bool reversed;    // the frame's colours are in the opposite order to the model's
    bool has_alpha;   // the frame has a fourth channel, which is dropped
    int channel_axis; // of the model's input, or 0 to tell from its shape
    ChannelValues mean, scale, deviation;
} ImageInput;

ImageInput parse_image_input(Context *context, const char *input, const char *spec);
void apply_image_input(Node *input, const ImageInput *image);
