file(GLOB rows CONFIGURE_DEPENDS *.cl)
list(TRANSFORM rows REPLACE "^.*/(.*)\\.cl$" "    {\"\\1\", (const char[]){\n#embed \"\\0\" suffix(, 0)\n    }},\n")
list(JOIN rows "" rows)
file(CONFIGURE OUTPUT embedded.c CONTENT [[
#include "kernels/embedded.h"

const EmbeddedFile kernel_templates[] = {
${rows}    {},
};
]])
add_library(clcc_kernels STATIC ${CMAKE_CURRENT_BINARY_DIR}/embedded.c)
target_include_directories(clcc_kernels PUBLIC ${PROJECT_SOURCE_DIR})
