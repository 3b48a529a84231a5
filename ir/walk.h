// Visits every position of a shape in several strided arrays at once, a run along the last axis at a time.
#pragma once

#include "ir/type.h"

// Where an array holds each position, in elements.
typedef struct {
    int64_t offset, strides[MAX_RANK];
} Strides;

// Row-major. An axis of size 1 has stride 0, so that it broadcasts.
Strides dense_strides(Shape shape);

constexpr int MAX_WALKED_ARRAYS = 4;

// for (Walk walk = walk_start(...); !walk.done; walk_next(&walk)) use walk.runs[array];
typedef struct {
    bool done;
    Run runs[MAX_WALKED_ARRAYS];
    Shape shape;
    int array_count;
    Strides arrays[MAX_WALKED_ARRAYS];
    int64_t longest_run, position[MAX_RANK];
} Walk;

// Positions come in row-major order. Axes that follow each other in every array are walked as one.
Walk walk_start(Shape shape, const Strides *arrays, int array_count, int64_t longest_run);
void walk_next(Walk *walk);

void copy_strided(Type type, Shape shape, void *destination, Strides to, const void *source, Strides from);
