// Picks the candidate to try next, from the cost model and the timings so far.
#pragma once

#include "tools/clcc/tune/space.h"

// An untried candidate from the layer's pool that fuses, or that does not; or null.
Candidate *most_promising(Context *context, Layer *layer, bool fuses);
