// Made-up values for an input that the user leaves out.
#pragma once

#include "runtime/include/clcc_tensor.h"

void fill_seeded(const clcc_tensor *tensor, void *data, uint64_t seed);
