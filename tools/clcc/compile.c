// `clcc MODEL -o DIR`: compiles a model into a plan folder.
#include "emit/folder.h"
#include "tools/clcc/model.h"

// Until passes/target.h and passes/tuning.h exist.
const struct Target *target_find(Context *context, const char *name);
const struct Tuning *tuning_read(Context *context, const char *path);

static void compile(const Request *request) {
    Context *context = request->context;
    FolderOptions folder = {
        .folder = request->output_folder,
        .name = request->name ? request->name : default_plan_name(context, request->import.path),
        .depfile = request->depfile,
    };
    CompileOptions options = request->compile;
    options.target = target_find(context, request->target_name ? request->target_name : "generic");
    if (request->tuning_path) {
        options.tuning = tuning_read(context, request->tuning_path);
        PUSH(context, folder.dependencies, request->tuning_path);
    }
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
