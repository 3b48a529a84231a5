// Runs two linked models that name their tensors alike, and prints each one's output on a line.
#include "first.h"
#include "second.h"

#include <print>
#include <vector>

static bool print_output(auto create, auto run, size_t inputs, size_t outputs) {
    std::vector<float> x(inputs), y(outputs);
    for (size_t i = 0; i < inputs; i++)
        x[i] = static_cast<float>(i % 7);
    clcc_instance *net;
    bool ran = create(nullptr, &net) == CLCC_OK && run(net, x.data(), y.data()) == CLCC_OK;
    clcc_destroy(net);
    std::println("{:n}", y);
    return ran;
}

int main() {
    return !(print_output(first_create, first_run, FIRST_IN_X_COUNT, FIRST_OUT_Y_COUNT) &&
             print_output(second_create, second_run, SECOND_IN_X_COUNT, SECOND_OUT_Y_COUNT));
}
