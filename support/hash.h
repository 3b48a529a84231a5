// uthash, with its memory taken from the variable `context` at the place of use.
#pragma once

#include "support/context.h"

#define uthash_malloc(size) allocate(context, size, 1)
#define uthash_free(memory, size) release(context, memory)
#include <uthash.h>
