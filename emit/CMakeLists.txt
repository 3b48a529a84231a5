clcc_library(emit clcc_support clcc_runtime clcc_headers)
