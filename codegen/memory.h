// Loads and stores, and the tests on coordinates that go with them. A vector is split in halves, down to scalars,
// wherever its lanes are not contiguous or do not agree.
#pragma once

#include "codegen/writer.h"

Point origin_point(Context *context, int lanes);
// The lower (0) or the upper (1) half of the lanes.
Point half_of_point(Point point, int half);
Value join_halves(Routine *routine, Type type, Value lower, Value upper, int lanes);
Value half_of_value(Context *context, Value value, int half);

// Adds to `condition` what keeps the coordinate in [begin, end), if anything. False if the lanes could disagree.
bool require_range(Text *condition, Index coordinate, int lanes, int64_t begin, int64_t end);

// An axis whose last vector is only partly there. A CPU branches on it, so that the other vectors are not split too.
typedef struct {
    int axis;
    Index vector; // the point's, counted along the axis
    int64_t whole_vectors;
} Ragged;

bool find_ragged(const Routine *routine, Point point, Shape limits, Ragged *ragged);
// Opens the branch for whole vectors, or for the last one, and narrows the point to it. Returns the scope's mark.
int open_ragged(Routine *routine, const Ragged *ragged, bool is_whole, Point *point);

// False if the lanes cannot be loaded at once.
bool try_load(Routine *routine, const Place *place, Point point, Value *value);
// The same for the stored bits, as ints.
bool try_load_words(Routine *routine, const Place *place, Point point, Value *words);
void store(Routine *routine, const Place *place, Point point, Value value);
