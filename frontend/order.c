#include "frontend/order.h"

#include "frontend/names.h"

typedef enum { UNSEEN, OPEN, DONE } Mark;

typedef struct {
    Step step;
    Mark mark;
    int next_read;
    bool is_needed;
} Vertex;

typedef struct {
    Context *context;
    Names producers;
    LIST(Vertex *) path;
    StepList order;
} Search;

const char *node_label(const Onnx__NodeProto *node) {
    return *node->name || !node->n_output ? node->name : node->output[0];
}

StringList output_names(Context *context, const Onnx__GraphProto *graph) {
    StringList names = {};
    for (size_t i = 0; i < graph->n_output; i++)
        PUSH(context, names, graph->output[i]->name);
    return names;
}

static void add_reads(Context *context, const Onnx__NodeProto *node, StringList *reads);

static void add_outer_reads(Context *context, Onnx__GraphProto *graph, StringList *reads) {
    Names known = {};
    StringList inner_reads = output_names(context, graph);
    for (size_t i = 0; i < graph->n_input; i++)
        names_add(context, &known, graph->input[i]->name, graph);
    for (size_t i = 0; i < graph->n_initializer; i++)
        names_add(context, &known, graph->initializer[i]->name, graph);
    for (size_t i = 0; i < graph->n_sparse_initializer; i++)
        if (graph->sparse_initializer[i]->values)
            names_add(context, &known, graph->sparse_initializer[i]->values->name, graph);
    for (size_t i = 0; i < graph->n_node; i++) {
        add_reads(context, graph->node[i], &inner_reads);
        for (size_t j = 0; j < graph->node[i]->n_output; j++)
            names_add(context, &known, graph->node[i]->output[j], graph);
    }
    for (int i = 0; i < inner_reads.count; i++)
        if (names_add(context, &known, inner_reads.items[i], graph))
            PUSH(context, *reads, inner_reads.items[i]);
}

static void add_reads(Context *context, const Onnx__NodeProto *node, StringList *reads) {
    for (size_t i = 0; i < node->n_input; i++)
        if (*node->input[i])
            PUSH(context, *reads, node->input[i]);
    for (size_t i = 0; i < node->n_attribute; i++)
        if (node->attribute[i]->g)
            add_outer_reads(context, node->attribute[i]->g, reads);
}

static void enter(Search *search, Vertex *vertex) {
    if (!vertex || vertex->mark == DONE)
        return;
    if (vertex->mark == OPEN)
        fail(search->context, "the node '%s' depends on its own output", node_label(vertex->step.node));
    vertex->mark = OPEN;
    vertex->next_read = 0;
    PUSH(search->context, search->path, vertex);
}

// Depth first, without recursion: a chain of nodes can be longer than the stack is deep.
static void visit(Search *search, Vertex *start) {
    enter(search, start);
    while (search->path.count) {
        Vertex *vertex = search->path.items[search->path.count - 1];
        if (vertex->next_read < vertex->step.reads.count) {
            enter(search, names_find(&search->producers, vertex->step.reads.items[vertex->next_read++]));
            continue;
        }
        vertex->mark = DONE;
        search->path.count--;
        PUSH(search->context, search->order, vertex->step);
    }
}

StepList order_nodes(Context *context, Onnx__NodeProto *const *nodes, size_t count, StringList wanted) {
    Search search = {.context = context};
    Vertex *vertices = NEW_ARRAY(context, Vertex, count);
    for (size_t i = 0; i < count; i++) {
        vertices[i].step.node = nodes[i];
        add_reads(context, nodes[i], &vertices[i].step.reads);
        for (size_t j = 0; j < nodes[i]->n_output; j++)
            if (*nodes[i]->output[j] && !names_add(context, &search.producers, nodes[i]->output[j], &vertices[i]))
                fail(context, "two nodes make the tensor '%s'", nodes[i]->output[j]);
    }
    for (int i = 0; i < wanted.count; i++)
        visit(&search, names_find(&search.producers, wanted.items[i]));
    for (size_t i = 0; i < count; i++) {
        vertices[i].is_needed = vertices[i].mark == DONE;
        vertices[i].mark = UNSEEN;
    }
    search.order.count = 0;
    for (size_t i = 0; i < count; i++)
        if (vertices[i].is_needed)
            visit(&search, &vertices[i]);
    release(context, vertices);
    return search.order;
}
