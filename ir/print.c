#include "ir/print.h"

#include "ir/recurrence.h"
#include "support/text.h"

constexpr int MAX_PRINTED_ELEMENTS = 8;

static void print_integers(Text *text, const char *label, const int64_t *values, int count) {
    text_print(text, " %s=[", label);
    for (int i = 0; i < count; i++)
        text_print(text, "%s%lld", i ? "," : "", (long long)values[i]);
    text_print(text, "]");
}

static void print_axes(Text *text, AxisSet axes) {
    int64_t listed[MAX_RANK] = {};
    int count = 0;
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (has_axis(axes, axis))
            listed[count++] = axis;
    print_integers(text, "axes", listed, count);
}

static void print_elements(Text *text, const Node *node) {
    int64_t count = shape_count(node->shape);
    for (int64_t i = 0; count <= MAX_PRINTED_ELEMENTS && i < count; i++) {
        if (type_is_float(node->type) || node->type == TYPE_U64)
            text_print(text, " %.9g", element_real(node->type, node->data, i));
        else
            text_print(text, " %lld", (long long)element_integer(node->type, node->data, i));
    }
}

// The input's coordinates in terms of the result's, such as [i0, 1+2*i2+i3].
static void print_view(Text *text, const Node *node) {
    text_print(text, " [");
    for (int axis = 0; axis < node->inputs[0]->shape.rank; axis++) {
        text_print(text, "%s", axis ? ", " : "");
        size_t empty = text->length;
        if (node->view.start[axis])
            text_print(text, "%lld", (long long)node->view.start[axis]);
        for (int moving = 0; moving < node->shape.rank; moving++) {
            long long step = node->view.step[moving];
            if (node->view.source[moving] != axis)
                continue;
            text_print(text, "%s", text->length > empty && step > 0 ? "+" : "");
            if (step != 1)
                text_print(text, "%lld*", step);
            text_print(text, "i%d", moving);
        }
        text_print(text, "%s", text->length > empty ? "" : "0");
    }
    text_print(text, "]");
}

static void print_attributes(Text *text, const Node *node) {
    static const char *const pad_modes[] = {"constant", "edge", "reflect", "wrap"};
    static const char *const normalizations[] = {"softmax", "log_softmax", "standard", "rms"};
    static const char *const cells[] = {"rnn", "gru", "lstm"};
    switch (node->op) {
    case OP_CONSTANT: print_elements(text, node); break;
    case OP_VIEW: print_view(text, node); break;
    case OP_PAD:
        text_print(text, " %s", pad_modes[node->pad.mode]);
        print_integers(text, "before", node->pad.before, node->shape.rank);
        break;
    case OP_CONCAT:
    case OP_GATHER: text_print(text, " axis=%d", node->axis); break;
    case OP_SCATTER:
    case OP_SCAN: text_print(text, " %s axis=%d", function_name(node->function), node->axis); break;
    case OP_ARG_REDUCE:
    case OP_SORT: text_print(text, " %s axis=%d", node->largest_first ? "largest" : "smallest", node->axis); break;
    case OP_REDUCE:
        text_print(text, " %s", function_name(node->reduce.function));
        print_axes(text, node->reduce.axes);
        break;
    case OP_NORMALIZE:
        text_print(text, " %s epsilon=%g", normalizations[node->normalize.kind], node->normalize.epsilon);
        print_axes(text, node->normalize.axes);
        break;
    case OP_CONV:
        text_print(text, " groups=%lld", (long long)node->conv.groups);
        print_integers(text, "strides", node->conv.strides, node->shape.rank - 2);
        print_integers(text, "dilations", node->conv.dilations, node->shape.rank - 2);
        break;
    case OP_RECURRENCE:
        text_print(text, " %s%s", cells[node->recurrence->cell], node->recurrence->backward ? " backward" : "");
        break;
    default: break;
    }
}

static void print_port(Text *text, const char *kind, Port port) {
    text_print(text, "%s %%%d ", kind, port.node->id);
    text_append_comment(text, port.name);
    text_print(text, "\n");
}

void ir_print(const Graph *graph, FILE *file) {
    Text text = {.context = graph->context};
    for (int i = 0; i < graph->inputs.count; i++)
        print_port(&text, "input", graph->inputs.items[i]);
    for (int i = 0; i < graph->nodes.count; i++) {
        const Node *node = graph->nodes.items[i];
        text_print(&text, "%%%d: %s %s = %s", node->id, type_name(node->type), shape_text(graph->context, node->shape),
                   node->op == OP_ELEMENTWISE ? function_name(node->function) : op_name(node->op));
        for (int j = 0; j < node->input_count; j++)
            text_print(&text, " %%%d", node->inputs[j]->id);
        print_attributes(&text, node);
        if (node->origin) {
            text_print(&text, "  # ");
            text_append_comment(&text,
                                format(graph->context, "%s %s", node->origin->operator_name, node->origin->name));
        }
        text_print(&text, "\n");
    }
    for (int i = 0; i < graph->outputs.count; i++)
        print_port(&text, "output", graph->outputs.items[i]);
    fputs(text_string(&text), file);
}
