// The sizes that follow from a problem and its schedule. Lowering, the cost model and codegen all read them from here.
#pragma once

#include "passes/target.h"

// The elements that one load takes from a tensor.
int widest_lanes(const Architecture *architecture, Type stored);

// Of a Winograd convolution. The arrays are for height and width.
typedef struct {
    int outputs[2], inputs[2]; // of one tile
    int64_t counts[2];         // of tiles in one image
    int64_t tiles;
    // A large image is worked through in bands of tiles, which take turns in the same scratch memory.
    int64_t bands, band_tiles;
    bool is_half; // between its kernels
} WinogradTiling;

WinogradTiling winograd_tiling(const Problem *problem, const Schedule *schedule, const Architecture *architecture);

// Of the contraction [batch, rows, taps * depth] x [batch, taps * depth, columns].
typedef struct {
    int64_t batch, rows, columns;
    int64_t taps, depth; // the outer and the inner loop. A staged contraction has one tap: it runs over whole tiles
    // Matrices of the batch that one group takes, one for each of its `split` slices. They take turns along the depth,
    // a step at a time. More than one only where Winograd is whole, and its output transform then joins the slices.
    int positions;
    int64_t padded_depth; // with zeros, to whole steps
    int operand_size;     // bytes, in registers and local memory
    int pack;             // values along the depth that one multiplication takes from each operand
    int vector;           // columns in each vector of sums
    // With matrix instructions a work-item's vectors lie eight apart. The columns are shuffled so that this many of
    // them are neighbours in the result, and one access stores them.
    int joined;
    int group_rows, group_columns; // of sums. The weights are packed in panels of `group_columns`
    int threads;
    bool cooperates; // the group shares local memory or instructions, so its size is fixed
    int64_t range[3];
    // In local memory, in vectors: a row of the left tile, and the whole right tile.
    int left_stride, right_size;
    int left_bytes, local_bytes; // of one left tile, and of everything
} ProductTiling;

// Where the schedule's local size is unset, this is the tiling of a lone work-item.
ProductTiling product_tiling(const Problem *problem, const Schedule *schedule, const Architecture *architecture);

// Of a depthwise or a direct convolution. The arrays are for height and width.
typedef struct {
    int64_t channels, padded_channels; // of the output
    int vector;
    int64_t range[3]; // blocks of channels, of columns, and of the rows of all images
    // The block of taps that is unrolled, and the input pixels that it reads, which lie `spacing` apart.
    int unrolled[2], span[2], spacing[2];
} WindowTiling;

WindowTiling window_tiling(const Problem *problem, const Schedule *schedule, const Architecture *architecture);

// Whether the tile is too large for a CPU without AVX-512 to compute at once.
bool needs_passes(const Schedule *schedule, const Architecture *architecture);

// How a pointwise convolution runs inside the depthwise one after it: as a direct one, with the same channels.
Schedule expansion_schedule(const Decision *host);
// What a schedule with fuse=1 computes of its stage more than once.
int64_t repeated_operations(const Problem *problem, const Schedule *schedule, const Architecture *architecture);

static inline bool slides_window(const Schedule *schedule) {
    return schedule->method == METHOD_DIRECT || schedule->method == METHOD_DEPTHWISE;
}

static inline bool is_whole_winograd(const Schedule *schedule) {
    return schedule->method == METHOD_WINOGRAD && schedule->whole == 1;
}

// Why the schedule cannot run the problem, or null if it can.
const char *schedule_fault(const Problem *problem, const Schedule *schedule, const Architecture *architecture);
