// `clcc targets`: lists what -t takes.
#include "tools/clcc/command.h"

#include <stdio.h>

static void list_targets(const Request *) {
    for (int i = 0; i < target_count(); i++)
        printf("%-10s%s\n", target_at(i)->name, target_at(i)->description);
    printf("%-10s%s\n", "native", "whichever of these fits this machine's device");
}

const Command targets_command = {
    .name = "targets",
    .usage = "",
    .summary = "Lists the targets that -t takes.",
    .example = "clcc targets | grep Valhall",
    .run = list_targets,
};
