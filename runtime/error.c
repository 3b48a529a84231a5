#include "error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void clcc_error_set(clcc_error *error, const char *pattern, ...) {
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(error->message, sizeof error->message, pattern, arguments);
    va_end(arguments);
}

void clcc_error_append(clcc_error *error, const char *pattern, ...) {
    size_t length = strlen(error->message);
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(error->message + length, sizeof error->message - length, pattern, arguments);
    va_end(arguments);
}

const char *clcc_status_text(clcc_status status) {
    switch (status) {
    case CLCC_OK: return "success";
    case CLCC_ERROR_ARGUMENT: return "an argument is not valid";
    case CLCC_ERROR_MEMORY: return "out of memory on the host or the device";
    case CLCC_ERROR_PLAN: return "the plan is damaged or from another compilation; compile the model again";
    case CLCC_ERROR_NO_DEVICE: return "no OpenCL device was found; install an OpenCL driver, or check CLCC_DEVICE";
    case CLCC_ERROR_UNSUPPORTED: return "the device lacks what the plan needs; compile for another target";
    case CLCC_ERROR_BUILD: return "the driver could not build the kernels";
    case CLCC_ERROR_DRIVER: return "the OpenCL driver failed";
    }
    return "unknown status";
}
