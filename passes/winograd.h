// The matrices of Winograd's minimal filtering along one axis: outputs = output * ((filter * taps) . (input * pixels)).
#pragma once

#include "support/context.h"

// Row-major, with n = outputs + taps - 1.
typedef struct {
    const double *input;  // n x n
    const double *filter; // n x taps
    const double *output; // outputs x n
} WinogradMatrices;

// For n up to 8.
WinogradMatrices winograd_matrices(Context *context, int outputs, int taps);
