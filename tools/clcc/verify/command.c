// `clcc verify`: runs a plan on a device, and says whether it is right, and if not, where it goes wrong.
#include "tools/clcc/model.h"
#include "tools/clcc/table.h"
#include "tools/clcc/tolerance.h"
#include "tools/clcc/verify/verify.h"

#include <stdio.h>
#include <string.h>

constexpr int MOST_FP32_ROUNDS = 12;

typedef struct {
    Verifier verifier;
    Examination examination;
    double tolerance;
} Inquiry;

static void print_findings(const Inquiry *inquiry) {
    Context *context = inquiry->verifier.request.context;
    const Examination *examination = &inquiry->examination;
    Table launches = start_table(context, ">launch\tkernel\t>own error\t>so far\tnodes");
    for (int i = 0; i < examination->findings.count; i++) {
        const Finding *finding = &examination->findings.items[i];
        add_cells(&launches, "%d\t%s\t%s%.1e\t%.1e", finding->launch, finding->kernel,
                  finding->is_wrong ? "WRONG " : "", finding->own.relative, finding->accumulated);
        add_cell(&launches, finding->label);
    }
    print_table(&launches);
    Table outputs = start_table(context, "output\t>relative error\t>largest error");
    for (int i = 0; i < inquiry->verifier.graph->outputs.count; i++) {
        add_cell(&outputs, inquiry->verifier.graph->outputs.items[i].name);
        add_cells(&outputs, "%.1e\t%.1e", examination->outputs[i].relative, examination->outputs[i].largest);
    }
    print_table(&outputs);
}

static const Finding *first_wrong(const Examination *examination) {
    for (int i = 0; i < examination->findings.count; i++)
        if (examination->findings.items[i].is_wrong)
            return &examination->findings.items[i];
    return nullptr;
}

static const char *describe_wrong(Context *context, const Finding *finding) {
    return format(context, "The first launch that goes wrong is %d, %s: %s\n  Its error is %.1e; %s%s%s",
                  finding->launch, finding->kernel, printable(context, finding->label), finding->own.relative,
                  finding->detail, finding->schedule ? "\n  Its schedule is " : "",
                  finding->schedule ? finding->schedule : "");
}

static void keep_in_fp32(Context *context, const Finding *finding, StringList *kept) {
    for (int i = 0; i < finding->names.count; i++) {
        int known = 0;
        while (known < kept->count && strcmp(kept->items[known], finding->names.items[i]) != 0)
            known++;
        if (known == kept->count)
            PUSH(context, *kept, format(context, "%s", finding->names.items[i]));
    }
}

// Goes back from the first kernel whose result is too far off, and keeps up to `count` that still use halves.
static void keep_more(const Inquiry *inquiry, int count, StringList *kept) {
    const Examination *examination = &inquiry->examination;
    const Finding *findings = examination->findings.items, *wrong = first_wrong(examination);
    int first = 0, total = examination->findings.count;
    while (first < total - 1 && findings[first].accumulated <= inquiry->tolerance && &findings[first] != wrong)
        first++;
    for (int step = 0; step < total && count > 0; step++) {
        const Finding *finding = &findings[step <= first ? first - step : step];
        int before = kept->count;
        if (finding->is_half)
            keep_in_fp32(inquiry->verifier.request.context, finding, kept);
        count -= kept->count > before;
    }
}

// Each suggestion is compiled and run before it is made. Returns null if none helps.
static const char *find_nodes_to_keep(Inquiry *inquiry) {
    Context *context = inquiry->verifier.request.context;
    CompileOptions options = inquiry->verifier.options;
    int given = options.keep_fp32.count;
    for (int round = 0; round < MOST_FP32_ROUNDS && inquiry->examination.worst_output > inquiry->tolerance; round++) {
        int before = options.keep_fp32.count;
        keep_more(inquiry, round < 3 ? 1 : 1 << (round - 2), &options.keep_fp32);
        if (options.keep_fp32.count == before)
            return nullptr;
        fprintf(stderr, "trying %d more of the nodes in fp32\n", options.keep_fp32.count - given);
        context_destroy(&inquiry->examination.context);
        inquiry->examination = (Examination){};
        examine(&inquiry->verifier, &options, &inquiry->examination);
    }
    if (inquiry->examination.worst_output > inquiry->tolerance)
        return nullptr;
    Text text = {.context = context};
    text_print(&text, "With these nodes in fp32 the error is %.1e:\n ", inquiry->examination.worst_output);
    for (int i = given; i < options.keep_fp32.count; i++) {
        text_print(&text, " --keep-fp32 ");
        text_append_shell_word(&text, printable(context, options.keep_fp32.items[i]));
    }
    return text_string(&text);
}

static const char *explain_without_culprit(const Inquiry *inquiry) {
    const Examination *examination = &inquiry->examination;
    const Verifier *verifier = &inquiry->verifier;
    if (compare_outputs(verifier, verifier->example.evaluated, nullptr) > inquiry->tolerance)
        return "Each launch is right, and the evaluator differs from the test data too: check that they are this "
               "model's";
    if (examination->worst_unshared <= inquiry->tolerance)
        return "The outputs are right when no two tensors share memory, so a kernel reads or writes beyond its tensors";
    if (examination->worst_rewritten > inquiry->tolerance && !verifier->options.half_precision)
        return "Each launch is right, but the compiler's rewriting of the graph changes the result; --dump-ir shows "
               "each step";
    return "No launch is wrong by itself, so the model magnifies their rounding; the column 'so far' shows where";
}

static void judge(void *argument) {
    Inquiry *inquiry = argument;
    const Verifier *verifier = &inquiry->verifier;
    const Request *request = &verifier->request;
    Context *context = request->context;
    examine(verifier, &verifier->options, &inquiry->examination);
    print_findings(inquiry);
    const Finding *wrong = first_wrong(&inquiry->examination);
    const char *cause = wrong ? describe_wrong(context, wrong) : explain_without_culprit(inquiry);
    double error = inquiry->examination.worst_output;
    const char *verdict = format(context, "the outputs differ from %s by %.1e, %s %.1e", verifier->example.source,
                                 error, error > inquiry->tolerance ? "over" : "within", inquiry->tolerance);
    // Values too small for a half are lost by design, and often without harm.
    if (error <= inquiry->tolerance && (!wrong || wrong->is_half)) {
        printf("%s%sRight: %s\n", wrong ? cause : "", wrong ? "\n" : "", verdict);
        return;
    }
    fflush(stdout);
    bool can_recompile = !verifier->stored && !request->verify.kernels;
    const char *remedy = can_recompile && error > inquiry->tolerance ? find_nodes_to_keep(inquiry) : nullptr;
    fail(context, "%s\n%s%s%s", verdict, cause, remedy ? "\n" : "", remedy ? remedy : "");
}

static void verify_on_board(const Board *board, void *argument) {
    Inquiry *inquiry = argument;
    Verifier *verifier = &inquiry->verifier;
    Context *context = board->context;
    verifier->board = board;
    verifier->options = load_board_options(&verifier->request, board);
    load_example(verifier);
    inquiry->tolerance = verifier->request.verify.tolerance;
    if (inquiry->tolerance == 0)
        inquiry->tolerance = tolerance_for(verifier->graph->nodes, &verifier->options);
    bool is_right = attempt(context, judge, inquiry);
    context_destroy(&inquiry->examination.context);
    if (!is_right)
        fail(context, "%s", context->message);
}

static void verify_plan(const StoredPlan *stored, void *argument) {
    Inquiry *inquiry = argument;
    inquiry->verifier.stored = stored;
    with_board(inquiry->verifier.request.context, &inquiry->verifier.request.board, verify_on_board, inquiry);
}

static void verify(const Request *request) {
    Inquiry inquiry = {.verifier.request = *request};
    if (request->verify.plan)
        with_stored_plan(request->context, request->verify.plan, verify_plan, &inquiry);
    else
        verify_plan(nullptr, &inquiry);
}

const Command verify_command = {
    .name = "verify",
    .usage = " MODEL.onnx [OPTION]...",
    .summary = "Runs a plan on a device, and names the first layer that goes wrong.",
    .example = "clcc verify model.onnx -t g52 --precision fp16 --input input=image.npy --ssh odroid",
    .option_sets = OPTIONS_IMPORT | OPTIONS_COMPILE | OPTIONS_INPUTS | OPTIONS_BOARD | OPTIONS_VERIFY,
    .run = verify,
};
