// Classifies a picture of each shape, with a model that is linked into the program.
#include "../pictures.h"
#include "shapes.h"

int main(void) {
    clcc_error error;
    clcc_instance *net;
    if (shapes_create(&(clcc_options){.error = &error}, &net) != CLCC_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    const clcc_info *info = clcc_describe(net);
    printf("on %s, with kernels from %s\n", info->device, info->program);

    clcc_status status = CLCC_OK;
    for (int shape = 0; shape < SHAPE_COUNT && status == CLCC_OK; shape++) {
        float image[SHAPES_IN_IMAGE_COUNT], probabilities[SHAPES_OUT_PROBABILITIES_COUNT];
        for (int pixel = 0; pixel < SHAPES_IN_IMAGE_COUNT; pixel++)
            image[pixel] = (float)is_inked(shape, pixel);
        status = shapes_run(net, image, probabilities);
        if (status == CLCC_OK)
            print_answer(shape, probabilities);
        else
            fprintf(stderr, "%s\n", clcc_last_error(net));
    }
    clcc_destroy(net);
    return status != CLCC_OK;
}
