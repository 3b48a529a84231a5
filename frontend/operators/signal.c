// Fourier transforms, as products with a constant matrix, and the tables that go with them.
#include "frontend/compose.h"
#include "frontend/layers.h"
#include "ir/check.h"
#include "support/integers.h"

#include <math.h>

constexpr double full_turn = 6.283185307179586;

typedef struct {
    int64_t length;
    bool inverse, one_sided;
} Fourier;

static int64_t checked_length(const Call *call, int64_t length, const char *name) {
    if (length < 1 || length > INT32_MAX)
        fail(call->context, "%lld is out of range for %s", (long long)length, name);
    return length;
}

// x is [..., samples, 1 or 2], real or complex. Samples beyond the length are dropped, and missing ones are zero.
static Node *transform(const Call *call, Fourier fourier, Node *x) {
    check_float(x);
    int axis = x->shape.rank - 2;
    bool real_result = fourier.inverse && fourier.one_sided;
    int64_t length = checked_length(call, fourier.length, "the length"), half = length / 2 + 1;
    int64_t samples = min64(x->shape.dims[axis], real_result ? half : length), parts = x->shape.dims[axis + 1];
    int64_t results = fourier.one_sided && !fourier.inverse ? half : length, result_parts = real_result ? 1 : 2;
    if (parts != 1 && parts != 2)
        fail(call->context, "the last axis of %s must have size 1 (real) or 2 (complex)", describe(x));
    double *matrix = table_values(call, samples * parts, results * result_parts), *next = matrix;
    for (int64_t row = 0; row < samples * parts; row++) {
        int64_t sample = row / parts;
        // In a one-sided spectrum, a frequency also stands for its mirror image.
        double weight = (real_result && 2 * sample % length ? 2 : 1) / (fourier.inverse ? (double)length : 1);
        for (int64_t result = 0; result < results; result++) {
            double angle =
                (fourier.inverse ? full_turn : -full_turn) * (double)(sample * result % length) / (double)length;
            double real = weight * cos(angle), imaginary = 2 * sample * result % length ? weight * sin(angle) : 0;
            *next++ = row % parts ? -imaginary : real;
            if (!real_result)
                *next++ = row % parts ? real : imaginary;
        }
    }
    Node *rows = reshape_axes(ir_slice(widen_half(x), axis, 0, samples, 1), axis, axis + 2, SHAPE(samples * parts));
    Node *y =
        numpy_matmul(rows, real_table(call->graph, rows->type, SHAPE(samples * parts, results * result_parts), matrix));
    return ir_cast(reshape_axes(y, axis, axis + 1, SHAPE(results, result_parts)), x->type);
}

static void lower_dft(Call *call) {
    Node *x = input(call, 0);
    int last = x->shape.rank - 2;
    int axis = resolve_axis(call, call->opset < 20 ? attribute_integer(call, "axis", 1) : input_integer(call, 2, -2),
                            x->shape.rank);
    if (axis > last)
        fail(call->context, "the last axis holds the parts of complex numbers, and cannot be transformed");
    Fourier fourier = {.inverse = attribute_integer(call, "inverse", 0),
                       .one_sided = attribute_integer(call, "onesided", 0)};
    int64_t size = x->shape.dims[axis];
    fourier.length = input_integer(call, 1, fourier.inverse && fourier.one_sided ? 2 * (size - 1) : size);
    set_output(call, 0, ir_move_axis(transform(call, fourier, ir_move_axis(x, axis, last)), last, axis));
}

static void lower_stft(Call *call) {
    Node *signal = input(call, 0), *window = optional_input(call, 2);
    signal = signal->shape.rank == 2 ? insert_axis(signal, 2) : require_rank(signal, 3, "the signal");
    int64_t length = input_integer(call, 3, window ? shape_count(window->shape) : signal->shape.dims[1]);
    Node *frames = ir_move_axis(ir_window(signal, 1, length, input_integer(call, 1, 0), 1), 3, 2);
    if (window)
        frames = ir_multiply(frames, along_axis(require_shape(window, SHAPE(length), "the window"), 2, 4));
    set_output(call, 0, transform(call, (Fourier){length, false, attribute_integer(call, "onesided", 1)}, frames));
}

static void set_table_output(Call *call, Shape shape, double *values) {
    Type type = element_type(call->context, attribute_integer(call, "output_datatype", ELEMENT_FLOAT));
    set_output(call, 0, real_table(call->graph, type, shape, values));
}

enum { HANN, HAMMING, BLACKMAN };

static void lower_window(Call *call) {
    static const double cosine_weights[][3] = {
        [HANN] = {0.5, -0.5, 0}, [HAMMING] = {25.0 / 46, -21.0 / 46, 0}, [BLACKMAN] = {0.42, -0.5, 0.08}};
    const double given_weights[3] = {attribute_real(call, "alpha", 0.54F), -attribute_real(call, "beta", 0.46F)};
    const double *weights =
        call->variant == HAMMING && call->opset >= 29 ? given_weights : cosine_weights[call->variant];
    int64_t size = input_integer(call, 0, -1);
    double *values = table_values(call, size, 1), period = (double)size - !attribute_integer(call, "periodic", 1);
    for (int64_t i = 0; i < size; i++) {
        double angle = full_turn * (double)i / period;
        values[i] = weights[0] + weights[1] * cos(angle) + weights[2] * cos(2 * angle);
    }
    set_table_output(call, SHAPE(size), values);
}

static double mel_of(double hertz) {
    return 2595 * log10(1 + hertz / 700);
}

static void lower_mel_weight_matrix(Call *call) {
    int64_t bands = checked_length(call, input_integer(call, 0, 0), "num_mel_bins");
    int64_t length = checked_length(call, input_integer(call, 1, 0), "dft_length"), bins = length / 2 + 1;
    double rate = (double)checked_length(call, input_integer(call, 2, 0), "sample_rate");
    double lowest = mel_of(input_real(call, 3, NAN)),
           step = (mel_of(input_real(call, 4, NAN)) - lowest) / (double)(bands + 2);
    double *weights = table_values(call, bins, bands);
    for (int64_t band = 0; band < bands; band++) {
        double corners[3];
        for (int i = 0; i < 3; i++)
            corners[i] =
                floor((double)(length + 1) * 700 * (pow(10, (lowest + (double)(band + i) * step) / 2595) - 1) / rate);
        if (!(corners[0] >= 0 && corners[0] <= corners[2] && corners[2] <= (double)bins))
            fail(call->context, "the edges must be in order, between 0 and half of the sample rate");
        for (int64_t bin = (int64_t)corners[0]; bin < bins && bin <= (int64_t)corners[2]; bin++) {
            double place = (double)bin, foot = place < corners[1] ? corners[0] : corners[2];
            weights[bin * bands + band] = place == corners[1] ? 1 : fabs((place - foot) / (corners[1] - foot));
        }
    }
    set_table_output(call, SHAPE(bins, bands), weights);
}

#define FOURIER_LIMITS "constant lengths; a matrix product, so for lengths up to a few thousand"

OPERATOR_TABLE(signal_operators, //
               {.name = "DFT", .lower = lower_dft, .attributes = "axis inverse onesided", .limits = FOURIER_LIMITS},
               {.name = "STFT", .lower = lower_stft, .attributes = "onesided", .limits = FOURIER_LIMITS},
               {.name = "HannWindow",
                .lower = lower_window,
                .attributes = "output_datatype periodic",
                .variant = HANN,
                .limits = "constant size"},
               {.name = "HammingWindow",
                .lower = lower_window,
                .attributes = "alpha beta output_datatype periodic",
                .variant = HAMMING,
                .limits = "constant size"},
               {.name = "BlackmanWindow",
                .lower = lower_window,
                .attributes = "output_datatype periodic",
                .variant = BLACKMAN,
                .limits = "constant size"},
               {.name = "MelWeightMatrix",
                .lower = lower_mel_weight_matrix,
                .attributes = "output_datatype",
                .limits = "constant inputs"});
