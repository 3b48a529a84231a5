// `clcc MODEL -o DIR`: compiles a model into a plan folder.
#include "emit/folder.h"
#include "tools/clcc/model.h"

static void compile(const Request *request) {
    Context *context = request->context;
    FolderOptions folder = {
        .folder = request->output_folder,
        .name = request->name ? request->name : default_plan_name(context, request->import.path),
        .depfile = request->depfile,
        .modules = request->modules,
    };
    for (int i = 0; i < request->modules.binaries.count; i++)
        PUSH(context, folder.dependencies, request->modules.binaries.items[i]);
    CompileOptions options = load_compile_options(request, &folder.dependencies);
    folder.modules.extensions = options.target->architecture->offline_extensions;
    Compiled compiled = compile_graph(load_model(request, &folder.dependencies), &options);
    write_plan_folder(context, &compiled, &folder);
}

const Command compile_command = {
    .usage = " MODEL.onnx -o DIR [OPTION]...",
    .summary = "Compiles an ONNX model into OpenCL kernels and a launch plan.",
    .example = "clcc model.onnx -t bifrost --dim N=1 -o plan",
    .option_sets = OPTIONS_IMPORT | OPTIONS_COMPILE | OPTIONS_PLAN_FOLDER | OPTIONS_DUMP,
    .run = compile,
};
