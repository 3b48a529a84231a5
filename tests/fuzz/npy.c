// Reads a .npy file. It must be refused with a reason, or give as much data as its shape says.
#include "tools/npy.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    FILE *file = fmemopen((void *)bytes, size, "rb");
    NpyArray array;
    NpyError error = {};
    if (npy_read_stream(file, &array, &error)) {
        require(clcc_tensor_size(&array.tensor) < size, "more data than the file has");
        touch(array.data, clcc_tensor_size(&array.tensor));
        free(array.data);
    } else {
        require(*error.message, "refused without a reason");
    }
    fclose(file);
    return 0;
}
