#include "tools/json_text.h"

json_t *json_text(Context *context, const char *text) {
    json_t *string = json_string(text);
    if (string)
        return string;
    char *plain = format(context, "%s", text);
    for (char *letter = plain; *letter; letter++)
        if (*letter & 0x80)
            *letter = '?';
    return json_string(plain);
}

static json_t *json_sizes(const uint32_t *sizes) {
    return json_pack("[III]", (json_int_t)sizes[0], (json_int_t)sizes[1], (json_int_t)sizes[2]);
}

json_t *json_launch(Context *context, const clcc_launch *launch) {
    return json_pack("{so so so so}", "kernel", json_text(context, launch->kernel), "label",
                     json_text(context, launch->label), "global", json_sizes(launch->global), "local",
                     json_sizes(launch->local));
}
