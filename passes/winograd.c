// Toom-Cook's construction: evaluate at n - 1 points and at infinity, multiply, and interpolate as Lagrange does.
#include "passes/winograd.h"

#include <math.h>

// Small and in opposite pairs, which keeps the error low and many coefficients zero.
static const double points[] = {0, 1, -1, 2, -2, 0.5, -0.5};

WinogradMatrices winograd_matrices(Context *context, int outputs, int taps) {
    int size = outputs + taps - 1, last = size - 1;
    double *input = NEW_ARRAY(context, double, size *size);
    double *filter = NEW_ARRAY(context, double, size *taps);
    double *output = NEW_ARRAY(context, double, outputs *size);
    for (int row = 0; row < size; row++) {
        // The polynomial that is zero at every other finite point, and its value at this one.
        double *polynomial = input + row * size, value = 1;
        polynomial[0] = 1;
        for (int other = 0; other < last; other++) {
            if (other == row)
                continue;
            for (int power = last; power >= 0; power--)
                polynomial[power] = (power ? polynomial[power - 1] : 0) - points[other] * polynomial[power];
            value *= row < last ? points[row] - points[other] : 1;
        }
        for (int tap = 0; tap < taps; tap++)
            filter[row * taps + tap] = row < last ? pow(points[row], tap) / value : tap == taps - 1;
        for (int place = 0; place < outputs; place++)
            output[place * size + row] = row < last ? pow(points[row], place) : place == outputs - 1;
    }
    return (WinogradMatrices){input, filter, output};
}
