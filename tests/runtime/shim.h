// An OpenCL 1.2 library for tests. It passes each call on to the real one, and can count, refuse or bend it.
#pragma once

#include "runtime/opencl.h"

#define AS_CALL(name) CALL_##name,
typedef enum { OPENCL_FUNCTIONS(AS_CALL) CALL_KINDS } Call;
#undef AS_CALL

// The library exports one, named `shim`. A zero setting leaves the driver as it is. For a test that runs a command,
// $SHIM_LOG, $SHIM_GROUP_LIMIT and $SHIM_POISON set the fields of those names.
typedef struct {
    bool log;          // prints each call on stderr, with the bytes that it allocates
    bool poison;       // fills each new buffer with NaN
    long failing_call; // the value of `total_calls` at which a call fails; releases are not counted
    bool rejects_binaries, hides_extensions;
    const char *driver_version, *device_version;
    size_t group_limit, image_limit;
    cl_ulong allocation_limit;

    long total_calls, calls[CALL_KINDS];
    long last_call[CALL_KINDS]; // as a value of `total_calls`
    long references;            // to objects of any kind, that have not been released
    size_t allocated_bytes;
} Shim;
