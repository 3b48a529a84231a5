// Runs a GRU on one step after another. Its state stays on the device, in two buffers that swap roles.
#include "gru.h"

#include <stdio.h>
#include <string.h>

enum { STEPS = 4, UNITS = 8 };

int main(void) {
    clcc_instance *net;
    clcc_pinned step, states[2];
    if (gru_create(NULL, &net) || clcc_pinned_create(net, sizeof(float), &step))
        return 1;
    for (int i = 0; i < 2; i++) {
        if (clcc_pinned_create(net, UNITS * sizeof(float), &states[i]))
            return 1;
        memset(states[i].data, 0, states[i].size);
        if (clcc_pinned_unmap(net, &states[i]))
            return 1;
    }
    for (int i = 0; i < STEPS; i++) {
        *(float *)step.data = (float)i - 1;
        if (clcc_pinned_unmap(net, &step) ||
            clcc_bind(net, (clcc_buffer[]){step.buffer, states[i % 2].buffer}, &states[(i + 1) % 2].buffer) ||
            clcc_enqueue(net, 0, NULL, NULL) || clcc_pinned_map(net, &step))
            return 1;
    }
    if (clcc_pinned_map(net, &states[STEPS % 2]))
        return 1;
    for (int i = 0; i < UNITS; i++)
        printf("%.9g\n", ((float *)states[STEPS % 2].data)[i]);
    clcc_pinned_destroy(net, &step);
    for (int i = 0; i < 2; i++)
        clcc_pinned_destroy(net, &states[i]);
    clcc_destroy(net);
    return 0;
}
