// Prints the names that a linked plan gives its tensors, each followed by a zero byte.
#include "model.h"

#include <stdio.h>

int main(void) {
    clcc_instance *net;
    if (model_create(NULL, &net) != CLCC_OK)
        return 1;
    const clcc_info *info = clcc_describe(net);
    for (uint32_t i = 0; i < info->input_count + info->output_count; i++)
        printf("%s%c", (i < info->input_count ? &info->inputs[i] : &info->outputs[i - info->input_count])->name, 0);
    clcc_destroy(net);
    return 0;
}
