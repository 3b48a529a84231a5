# The static library comes first, so that clcc also runs on a machine without Jansson.
find_library(CLCC_JANSSON NAMES libjansson.a jansson REQUIRED DOC "Jansson (Debian: libjansson-dev)")
clcc_library(codegen clcc_passes clcc_kernels clcc_headers ${CLCC_JANSSON})
