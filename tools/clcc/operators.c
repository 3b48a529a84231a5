// `clcc operators`: lists the ONNX operators that compile.
#include "frontend/manual.h"
#include "tools/clcc/command.h"

#include <stdio.h>

static void list_operators(const Request *request) {
    fputs(operator_manual(request->context), stdout);
}

const Command operators_command = {
    .name = "operators",
    .usage = "",
    .summary = "Lists the ONNX operators that compile, with their attributes and limits.",
    .example = "clcc operators | grep Resize",
    .run = list_operators,
};
