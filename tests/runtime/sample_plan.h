// A small plan, written by hand, that uses each kind of memory, argument and launch:
//     y[i] = x[i] * 3 + 10 and sum = the sum of y, with an unused input and an empty output.
#pragma once

#include "runtime/plan.h"

constexpr int SAMPLE_COUNT = 757;
constexpr int SAMPLE_INPUTS = 2;
constexpr int SAMPLE_OUTPUTS = 3;
constexpr int SAMPLE_LAUNCHES = 4;

static const char sample_source[] =
    "kernel void scale(global const float *x, global float *y, global const float *weights, uint at) {\n"
    "    uint i = get_global_id(0);\n"
    "    if (i < 757) y[at + i] = x[i] * weights[0];\n"
    "}\n"
    "kernel void shift(global const float *x, uint at, global float *y, read_only image2d_t bias) {\n"
    "    const sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;\n"
    "    uint i = get_global_id(0);\n"
    "    if (i < 757) y[i] = x[at + i] + read_imagef(bias, nearest, (int2)(0, 1)).y;\n"
    "}\n"
    "kernel __attribute__((reqd_work_group_size(32, 1, 1))) void sum(global const float *y, global float *total) {\n"
    "    local float parts[32];\n"
    "    float part = 0;\n"
    "    for (uint i = get_local_id(0); i < 757; i += 32) part += y[i];\n"
    "    parts[get_local_id(0)] = part;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    for (uint i = 1; i < 32; i++) part += parts[i];\n"
    "    if (get_local_id(0) == 0) *total = part;\n"
    "}\n";

static const float sample_weights[] = {3, 0, 0, 0, 0, 0, 0, 0, 0, 10, 0, 0};
static const clcc_tensor sample_inputs[SAMPLE_INPUTS] = {
    {"x", CLCC_FLOAT32, 2, {1, SAMPLE_COUNT}},
    {"unused", CLCC_INT8, 1, {3}},
};
static const clcc_tensor sample_outputs[SAMPLE_OUTPUTS] = {
    {"y", CLCC_FLOAT32, 1, {SAMPLE_COUNT}},
    {"sum", CLCC_FLOAT32, 0, {0}},
    {"empty", CLCC_INT64, 2, {0, 5}},
};
static const clcc_memory sample_memories[] = {
    {CLCC_MEMORY_SCRATCH, 0, 0, (16 + SAMPLE_COUNT) * sizeof(float), 0},
    {CLCC_MEMORY_WEIGHTS, 0, 0, 4, 0},
    {CLCC_MEMORY_FLOAT_IMAGE, 1, 2, 32, 16},
};
static const clcc_argument sample_arguments[] = {
    {CLCC_ARGUMENT_INPUT, 0},  {CLCC_ARGUMENT_MEMORY, 0},  {CLCC_ARGUMENT_MEMORY, 1}, {CLCC_ARGUMENT_NUMBER, 16},
    {CLCC_ARGUMENT_MEMORY, 0}, {CLCC_ARGUMENT_NUMBER, 16}, {CLCC_ARGUMENT_OUTPUT, 0}, {CLCC_ARGUMENT_MEMORY, 2},
    {CLCC_ARGUMENT_OUTPUT, 0}, {CLCC_ARGUMENT_OUTPUT, 1},
};
static const clcc_launch sample_launches[SAMPLE_LAUNCHES] = {
    {"scale", "Mul", 0, 4, {SAMPLE_COUNT, 1, 1}, {256, 1, 1}, 0},
    {"scale", "nothing to do", 0, 4, {0, 1, 1}, {8, 1, 1}, 0},
    {"shift", "Add", 4, 4, {SAMPLE_COUNT, 1, 1}, {0, 0, 0}, 0},
    {"sum", "ReduceSum", 8, 2, {32, 1, 1}, {32, 1, 1}, 1},
};

static const clcc_plan sample_plan = {
    .target = "sample",
    .inputs = sample_inputs,
    .outputs = sample_outputs,
    .memories = sample_memories,
    .arguments = sample_arguments,
    .launches = sample_launches,
    .input_count = SAMPLE_INPUTS,
    .output_count = SAMPLE_OUTPUTS,
    .memory_count = sizeof sample_memories / sizeof *sample_memories,
    .argument_count = sizeof sample_arguments / sizeof *sample_arguments,
    .launch_count = SAMPLE_LAUNCHES,
    .source = sample_source,
    .weights = sample_weights,
    .weights_size = sizeof sample_weights,
};
