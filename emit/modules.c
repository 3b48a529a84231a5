#include "emit/modules.h"

#include "runtime/binary.h"
#include "runtime/hash.h"
#include "support/process.h"
#include "support/text.h"

#include <string.h>

constexpr int OLDEST_LLVM = 15;
constexpr int NEWEST_LLVM = 30;

#define DOT_PRODUCT "cl_khr_integer_dot_product"

// The extensions that kernels test for. Clang takes them all for granted, so the source begins by taking back those
// that the target lacks. Arm's dot product has no form in SPIR-V, so no target offers it here.
static const char *const optional_extensions[] = {"cl_khr_fp16", DOT_PRODUCT, "cl_arm_integer_dot_product_int8",
                                                  "cl_arm_integer_dot_product_accumulate_int8"};

typedef struct {
    const char *clang, *llvm_spirv;
} Tools;

// llvm-spirv reads the bitcode of its own version of clang, so Debian's numbered programs are taken in pairs.
static Tools find_tools(Context *context, const ModuleOptions *options) {
    Tools tools = {"clang", "llvm-spirv"};
    for (int version = OLDEST_LLVM; version <= NEWEST_LLVM; version++) {
        Tools numbered = {format(context, "clang-%d", version), format(context, "llvm-spirv-%d", version)};
        if (is_on_path(context, numbered.clang) && (!options->spirv || is_on_path(context, numbered.llvm_spirv))) {
            tools = numbered;
            break;
        }
    }
    return (Tools){options->clang ? options->clang : tools.clang,
                   options->llvm_spirv ? options->llvm_spirv : tools.llvm_spirv};
}

static Bytes run_tool(Context *context, const char *const *command, Bytes input, const char *package) {
    ProcessResult result = run_process(context, command, input);
    if (result.start_error)
        fail(context, "cannot run %s: %s; offline modules need the package %s", command[0],
             strerror(result.start_error), package);
    if (!result.succeeded)
        fail(context,
             "%s failed; offline modules need version %d or newer of clang and llvm-spirv, and the plan runs without "
             "them:\n%.2000s",
             command[0], OLDEST_LLVM, (const char *)result.errors.data);
    return result.output;
}

static clcc_module compile_bitcode(Context *context, const char *clang, const char *source, const char *offered) {
    Text text = {.context = context}, required = {.context = context};
    for (int i = 0; i < COUNT_OF(optional_extensions); i++) {
        const char *extension = optional_extensions[i];
        if (strstr(offered, extension) && strstr(source, extension))
            text_print(&required, "%s%s", required.length ? " " : "", extension);
        else
            text_print(&text, "#undef %s\n", extension);
    }
    text_print(&text, "#line 1\n%s", source);
    const char *standard = strstr(text_string(&required), DOT_PRODUCT) ? "-cl-std=CL3.0" : "-cl-std=CL1.2";
    // Optimising is left to the driver: llvm-spirv cannot translate all that LLVM's passes make. -O0 would forbid that.
    // clang-format off
    const char *command[] = {clang, "-x", "cl", standard, "-target", "spir64", "-O2", "-Xclang", "-disable-llvm-passes",
                             "-cl-fp32-correctly-rounded-divide-sqrt", "-emit-llvm", "-c", "-", "-o", "-", nullptr};
    // clang-format on
    Bytes bitcode =
        run_tool(context, command, string_bytes(text_string(&text)), "clang-15, or a newer one named with --clang");
    return (clcc_module){CLCC_MODULE_SPIR, text_string(&required), bitcode.data, bitcode.size};
}

// llvm-spirv declares only that halves are stored, even in a module that computes with them.
static Bytes declare_half_arithmetic(Context *context, Bytes module) {
    constexpr int HEADER_SIZE = 20;
    constexpr int OP_CAPABILITY = 2 << 16 | 17;
    constexpr int FLOAT16 = 9;
    static const uint32_t declaration[] = {OP_CAPABILITY, FLOAT16};
    if (module.size < HEADER_SIZE)
        return module;
    Text out = {.context = context};
    text_append(&out, module.data, HEADER_SIZE);
    text_append(&out, (const char *)declaration, sizeof declaration);
    text_append(&out, (const char *)module.data + HEADER_SIZE, module.size - HEADER_SIZE);
    return (Bytes){out.characters, out.length};
}

static clcc_module compile_spirv(Context *context, Tools tools, const char *source, const char *offered) {
    clcc_module bitcode = compile_bitcode(context, tools.clang, source, offered);
    // Version 1.0 is the one that every driver with SPIR-V takes.
    const char *translate[] = {
        tools.llvm_spirv, "--spirv-max-version=1.0", "--spirv-ext=+SPV_KHR_integer_dot_product", "-", "-o", "-",
        nullptr};
    Bytes module = run_tool(context, translate, (Bytes){bitcode.data, bitcode.size},
                            "llvm-spirv-15, or a newer one named with --llvm-spirv");
    if (strstr(bitcode.extensions, "cl_khr_fp16"))
        module = declare_half_arithmetic(context, module);
    run_tool(context, (const char *[]){"spirv-val", "-", nullptr}, module, "spirv-tools");
    return (clcc_module){CLCC_MODULE_SPIRV, bitcode.extensions, module.data, module.size};
}

static clcc_module read_binary(Context *context, const char *path, const char *source) {
    Bytes envelope = read_file(context, path);
    BinaryHeader header;
    if (!clcc_binary_open(envelope.data, envelope.size, &header))
        fail(context, "%s is damaged, or is not a file from `clcc-run --save-binary`", path);
    if (header.source_hash != clcc_hash_text(source, 0))
        fail(context,
             "%s holds other kernels than this model and these options give; "
             "compile without --binary, and save it again with `clcc-run --save-binary`",
             path);
    return (clcc_module){CLCC_MODULE_BINARY, "", envelope.data, envelope.size};
}

void add_modules(Context *context, clcc_plan *plan, const ModuleOptions *options) {
    LIST(clcc_module) modules = {};
    for (int i = 0; i < options->binaries.count; i++)
        PUSH(context, modules, read_binary(context, options->binaries.items[i], plan->source));
    const char *offered = options->extensions ? options->extensions : "";
    if (options->spirv)
        PUSH(context, modules, compile_spirv(context, find_tools(context, options), plan->source, offered));
    // SPIR 1.2 is older than the integer dot product.
    if (options->spir)
        PUSH(context, modules,
             compile_bitcode(context, find_tools(context, options).clang, plan->source,
                             strstr(offered, "cl_khr_fp16") ? "cl_khr_fp16" : ""));
    plan->modules = modules.items;
    plan->module_count = (uint32_t)modules.count;
}
