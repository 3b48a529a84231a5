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

// False if the lanes cannot be loaded at once.
bool try_load(Routine *routine, const Place *place, Point point, Value *value);
// The same for the stored bits, as ints.
bool try_load_words(Routine *routine, const Place *place, Point point, Value *words);
void store(Routine *routine, const Place *place, Point point, Value value);
