// Draws pictures for the classifier in demo/, and prints what it makes of them.
#ifndef PICTURES_H
#define PICTURES_H

#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 32 };
enum { CIRCLE, RING, SQUARE, TRIANGLE, CROSS, CRESCENT, SHAPE_COUNT };
static const char *const labels[SHAPE_COUNT] = {"circle", "ring", "square", "triangle", "cross", "crescent"};

static inline int is_in_disc(int x, int y, int radius) {
    return x * x + y * y < radius * radius;
}

static inline int is_inked(int shape, int pixel) {
    int x = pixel % SIDE - SIDE / 2, y = pixel / SIDE - SIDE / 2;
    switch (shape) {
    case CIRCLE: return is_in_disc(x, y, 11);
    case RING: return is_in_disc(x, y, 11) && !is_in_disc(x, y, 7);
    case SQUARE: return abs(x) < 9 && abs(y) < 9;
    case TRIANGLE: return y < 7 && 7 * abs(x) < 4 * (y + 12);
    case CROSS: return (abs(x) < 3 && abs(y) < 11) || (abs(y) < 3 && abs(x) < 11);
    default: return is_in_disc(x, y, 11) && !is_in_disc(x - 6, y, 9);
    }
}

static inline void print_answer(int shape, const float *probabilities) {
    int best = 0;
    for (int i = 1; i < SHAPE_COUNT; i++)
        best = probabilities[i] > probabilities[best] ? i : best;
    printf("drew a %s, saw a %s (%.0f%%)\n", labels[shape], labels[best], 100 * probabilities[best]);
}

#endif
