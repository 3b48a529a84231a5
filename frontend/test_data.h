// Reads a tensor from a .pb file, as ONNX's test-data folders hold them.
#pragma once

#include "frontend/import.h"

// Its `input` is null.
BindOption read_test_tensor(Context *context, const char *path);
