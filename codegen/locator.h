// A locator works out, before a kernel's inner loop, the addresses and the bounds that a reader needs in it. Some
// drivers' compilers, Mesa's among them, move nothing out of a loop themselves.
#pragma once

#include "codegen/writer.h"

// Comes before the reader's parameters. `steady` names those that the loop leaves alone, and ends with null. A template
// declares `$left_place place`, calls $locate_left(the steady ones, &place), and then $left(&place, all of them).
void add_locator(Routine *reader, const char *const *steady);
bool is_steady(const Routine *reader, const char *parameter);
void finish_locator(Routine *reader);

// An int expression of steady parameters, as the reader gets it.
const char *located(Routine *reader, const char *expression);
// Moves the steady part of `position` into a pointer, and returns that. Pointers cost registers, so only a reader's
// first is located: any other position is left as it is, with the buffer's own name.
const char *located_pointer(Routine *reader, const Buffer *buffer, Index *position);
