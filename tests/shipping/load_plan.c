// Loads a .plan file from the standard input, says what it holds, and runs the classifier in it if there is a device.
#include "examples/pictures.h"

#include <clcc_plan.h>

int main(void) {
    static char bytes[1 << 20];
    size_t size = fread(bytes, 1, sizeof bytes, stdin);
    clcc_error error;
    clcc_plan *plan;
    clcc_instance *net = NULL;
    if (clcc_plan_read(bytes, size, &plan, &error) == CLCC_OK)
        printf("%zu-bit: %u launches, %s takes %zu bytes\n", 8 * sizeof size, plan->launch_count, plan->inputs->name,
               clcc_tensor_size(plan->inputs));
    if (clcc_load(bytes, size, &(clcc_options){.error = &error}, &net) != CLCC_OK)
        puts(error.message);
    for (int shape = 0; net && shape < SHAPE_COUNT; shape++) {
        float image[SIDE * SIDE], probabilities[SHAPE_COUNT];
        for (int pixel = 0; pixel < SIDE * SIDE; pixel++)
            image[pixel] = (float)is_inked(shape, pixel);
        if (clcc_run(net, (const void *[]){image}, (void *[]){probabilities}) == CLCC_OK)
            print_answer(shape, probabilities);
    }
    clcc_destroy(net);
    clcc_plan_free(plan);
    return 0;
}
