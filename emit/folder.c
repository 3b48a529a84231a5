#include "emit/folder.h"

#include "emit/c_api.h"
#include "emit/names.h"
#include "emit/plan_file.h"
#include "support/text.h"

#include <stdio.h>
#include <string.h>

static const char *path_of(Context *context, const FolderOptions *options, const char *extension) {
    const char *folder = options->folder;
    bool needs_slash = *folder && folder[strlen(folder) - 1] != '/';
    return format(context, "%s%s%s.%s", folder, needs_slash ? "/" : "", options->name, extension);
}

// `clcc faces.onnx -o .` must not overwrite a program named faces.c.
static void require_generated(Context *context, const char *path) {
    char start[sizeof C_API_BANNER - 1];
    FILE *file = fopen(path, "rb");
    if (!file)
        return;
    size_t size = fread(start, 1, sizeof start, file);
    fclose(file);
    if (memcmp(start, C_API_BANNER, size) != 0)
        fail(context, "%s exists, and clcc did not write it; move it, or choose another -o or --name", path);
}

// As GCC spells a path for Make, which is also what Ninja and CMake read.
static void print_make_path(Text *out, const char *path) {
    if (strpbrk(path, "\n\r\t;|=") || path[strlen(path) - 1] == '\\')
        fail(out->context, "a depfile cannot name '%s'; rename the file, or leave out --depfile", path);
    for (size_t backslashes = 0; *path; backslashes = *path++ == '\\' ? backslashes + 1 : 0) {
        for (size_t i = 0; strchr(" #:", *path) && i <= backslashes; i++)
            text_print(out, "\\");
        text_print(out, *path == '$' ? "$%c" : "%c", *path);
    }
}

static const char *print_depfile(Context *context, const char *target, StringList dependencies) {
    Text out = {.context = context};
    print_make_path(&out, target);
    text_print(&out, ":");
    for (int i = 0; i < dependencies.count; i++) {
        text_print(&out, " \\\n  ");
        print_make_path(&out, dependencies.items[i]);
    }
    text_print(&out, "\n");
    // With an empty rule for each, Make goes on after one of them is removed.
    for (int i = 0; i < dependencies.count; i++) {
        print_make_path(&out, dependencies.items[i]);
        text_print(&out, ":\n");
    }
    return text_string(&out);
}

void write_plan_folder(Context *context, const Compiled *compiled, const FolderOptions *options) {
    check_plan_name(context, options->name);
    const char *header_path = path_of(context, options, "h"), *source_path = path_of(context, options, "c");
    require_generated(context, header_path);
    require_generated(context, source_path);
    clcc_plan *plan = NEW(context, clcc_plan);
    *plan = compiled->plan;
    add_modules(context, plan, &options->modules);

    LIST(FileContents) files = {};
    uint64_t checksum;
    PUSH(context, files, encode_plan(context, plan, path_of(context, options, "plan"), &checksum));
    PUSH(context, files, {path_of(context, options, "cl"), {string_bytes(plan->source)}});
    PUSH(context, files, {path_of(context, options, "json"), {string_bytes(compiled->report)}});
    for (uint32_t i = 0; i < plan->module_count; i++) {
        const clcc_module *module = &plan->modules[i];
        const char *extension = module->kind == CLCC_MODULE_SPIRV ? "spv" : "spir";
        if (module->kind != CLCC_MODULE_BINARY)
            PUSH(context, files, {path_of(context, options, extension), {{module->data, module->size}}});
    }
    if (options->depfile)
        PUSH(context, files,
             {options->depfile, {string_bytes(print_depfile(context, source_path, options->dependencies))}});
    CApi api = print_c_api(context, plan, options->name, checksum);
    PUSH(context, files, {header_path, {string_bytes(api.header)}});
    // Build systems watch NAME.c, so it comes last: after a kill they run the compiler again.
    PUSH(context, files, {source_path, {string_bytes(api.source)}});
    make_folder(context, options->folder);
    replace_files(context, files.items, files.count);
}
