// Unsigned numbers and their digits, along the last axis. The least significant digit comes first, the radix is from 2
// to 256, and the numbers' type holds `count` digits.
#pragma once

#include "ir/build.h"

// Each number becomes `count` uint8 digits.
Node *split_digits(Node *numbers, int radix, int count);
// Each `count` digits become one number. Digits that the last one lacks are zero.
Node *join_digits(Node *digits, int radix, int count, Type type);
