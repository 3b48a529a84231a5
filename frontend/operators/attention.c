// Attention and rotary embeddings.
#include "frontend/compose.h"
#include "frontend/layers.h"
#include "ir/check.h"

#include <math.h>

enum { INPUT_QUERY, INPUT_KEY, INPUT_VALUE, INPUT_MASK, INPUT_PAST_KEY, INPUT_PAST_VALUE, INPUT_KEY_COUNTS };
constexpr int STAGE_COUNT = 4; // of the scores, as `qk_matmul_output_mode` numbers them

// [batch, heads, sequence, size], from that or from [batch, sequence, heads * size].
static Node *split_heads(const Call *call, Node *x, const char *heads_attribute) {
    if (x->shape.rank != 3)
        return require_rank(x, 4, "an input with heads");
    int64_t heads = attribute_count(call, heads_attribute, 0);
    return ir_move_axis(reshape_axes(x, 2, 3, SHAPE(heads, x->shape.dims[2] / heads)), 2, 1);
}

static Node *join_heads(Node *y, int rank) {
    return rank == 4 ? y : reshape_axes(ir_move_axis(y, 1, 2), 2, 4, SHAPE(y->shape.dims[1] * y->shape.dims[3]));
}

static Node *with_past(const Call *call, int present, int past) {
    Node *x = split_heads(call, input(call, present), "kv_num_heads");
    return has_input(call, past) ? ir_concat((Node *[]){input(call, past), x}, 2, 2) : x;
}

// The heads of `a` that share one head of `b` are only more rows of one product.
static Node *multiply_heads(Node *a, Node *b) {
    const int64_t *dims = a->shape.dims, shared = b->shape.dims[1];
    if (shared == 0 || dims[1] % shared || b->shape.dims[0] != dims[0])
        fail(a->graph->context, "the batch and heads of %s do not fit those of %s", describe(a), describe(b));
    Node *product = numpy_matmul(reshape_axes(a, 1, 3, SHAPE(shared, dims[1] / shared * dims[2])), b);
    return reshape_axes(product, 1, 3, SHAPE(dims[1], dims[2]));
}

static Node *places_along(const Node *scores, int axis) {
    return along_axis(iota(scores->graph, TYPE_I32, scores->shape.dims[axis]), axis, scores->shape.rank);
}

// The mask, padded to all the keys with a value that excludes them.
static Node *padded_mask(const Call *call, const Node *scores) {
    Node *mask = input(call, INPUT_MASK);
    mask = mask->type == TYPE_BOOL ? mask : ir_cast(mask, scores->type);
    int last = mask->shape.rank - 1;
    int64_t before[MAX_RANK] = {}, after[MAX_RANK] = {};
    if (last >= 0 && call->opset >= 24)
        after[last] = scores->shape.dims[3] - mask->shape.dims[last];
    return ir_pad(mask, before, after, PAD_CONSTANT, ir_like(mask, mask->type == TYPE_BOOL ? 0 : -INFINITY));
}

// Adds a condition. null is always true.
static Node *both(Node *so_far, Node *condition) {
    return so_far ? ir_binary(FN_AND, so_far, condition) : condition;
}

// Which keys each query may see by its place in the sequence; null if all.
static Node *visible_by_place(const Call *call, const Node *scores) {
    Node *keys = places_along(scores, 3), *queries = places_along(scores, 2), *visible = nullptr;
    if (has_input(call, INPUT_PAST_KEY))
        queries = shift_by(queries, (double)input(call, INPUT_PAST_KEY)->shape.dims[2]);
    if (has_input(call, INPUT_KEY_COUNTS)) {
        Node *counts = along_axis(ir_cast(input(call, INPUT_KEY_COUNTS), TYPE_I32), 0, 4);
        visible = ir_binary(FN_LESS, keys, counts);
        if (!has_input(call, INPUT_PAST_KEY))
            queries = ir_add(queries, shift_by(counts, -(double)scores->shape.dims[2]));
    }
    int64_t behind = attribute_integer(call, "left_window_size", -1);
    int64_t ahead = attribute_integer(call, "is_causal", 0) ? 0 : attribute_integer(call, "right_window_size", -1);
    if (behind >= 0)
        visible = both(visible, ir_binary(FN_LESS_EQUAL, ir_subtract(queries, keys), ir_like(keys, (double)behind)));
    if (ahead >= 0)
        visible = both(visible, ir_binary(FN_LESS_EQUAL, ir_subtract(keys, queries), ir_like(keys, (double)ahead)));
    return visible;
}

// A null bias is zero.
static Node *apply_masks(Node *scores, Node *bias, Node *visible) {
    Node *masked = bias ? ir_add(scores, bias) : scores;
    return require_shape(visible ? choose(visible, masked, ir_like(scores, -INFINITY)) : masked, scores->shape,
                         "the masked scores");
}

static Node *cap_scores(const Call *call, Node *scores) {
    double cap = attribute_real(call, "softcap", 0);
    return cap > 0 ? scale_by(ir_unary(FN_TANH, scale_by(scores, 1 / cap)), cap) : scores;
}

// Fills in the stages after the first, which is the product of queries and keys.
static void weigh_keys(const Call *call, Node **stages) {
    Node *visible = visible_by_place(call, stages[0]),
         *bias = has_input(call, INPUT_MASK) ? padded_mask(call, stages[0]) : nullptr;
    if (bias && bias->type == TYPE_BOOL) {
        visible = both(visible, bias);
        bias = nullptr;
    }
    Node *unmasked = bias ? both(visible, logical_not(ir_binary(FN_EQUAL, bias, ir_like(bias, -INFINITY)))) : visible;
    stages[1] = cap_scores(call, stages[0]);
    stages[2] = apply_masks(stages[1], bias, visible);
    // A normalisation works in float32 at least, so only a wider `softmax_precision` changes it.
    Type type = stages[0]->type,
         precision = attribute_integer(call, "softmax_precision", 0) == ELEMENT_DOUBLE ? TYPE_F64 : type;
    stages[3] = ir_cast(ir_normalize(NORMALIZE_SOFTMAX, ir_cast(stages[2], precision), 1U << 3, 0), type);
    // A query that may see no key gives zeros. A causal mask alone always leaves one.
    if (has_input(call, INPUT_MASK) || has_input(call, INPUT_KEY_COUNTS) ||
        attribute_integer(call, "left_window_size", -1) >= 0) {
        Node *sees_any = ir_reduce(FN_MAX, unmasked, 1U << unmasked->shape.rank >> 1);
        stages[3] = choose(sees_any, stages[3], ir_like(stages[3], 0));
    }
}

static void lower_attention(Call *call) {
    Node *query = split_heads(call, input(call, INPUT_QUERY), "q_num_heads");
    Node *key = with_past(call, INPUT_KEY, INPUT_PAST_KEY), *value = with_past(call, INPUT_VALUE, INPUT_PAST_VALUE);
    check_float(query);
    int64_t stage = attribute_integer(call, "qk_matmul_output_mode", 0);
    if (stage < 0 || stage >= STAGE_COUNT)
        fail(call->context, "qk_matmul_output_mode must be from 0 to 3");
    // Scaling first keeps the products of halves from overflowing.
    query = scale_by(query, attribute_real(call, "scale", 1 / sqrt((double)query->shape.dims[3])));
    Node *stages[STAGE_COUNT] = {multiply_heads(query, ir_move_axis(key, 2, 3))};
    weigh_keys(call, stages);
    Node *y = ir_cast(multiply_heads(ir_cast(stages[3], value->type), value), query->type);
    set_output(call, 0, join_heads(y, input(call, INPUT_QUERY)->shape.rank));
    set_output(call, 1, key);
    set_output(call, 2, value);
    set_output(call, 3, stages[stage]);
}

// The cosines or sines of input `index`, as [batch, 1, sequence, pairs].
static Node *rotation_table(const Call *call, int index) {
    Node *table = has_input(call, 3) ? take(input(call, index), input(call, 3), 0) : input(call, index);
    return insert_axis(require_rank(table, 3, "a cache at its positions"), 1);
}

static void lower_rotary_embedding(Call *call) {
    Node *x = split_heads(call, input(call, 0), "num_heads");
    int64_t size = x->shape.dims[3], asked = attribute_integer(call, "rotary_embedding_dim", 0),
            pairs = (asked ? asked : size) / 2;
    bool interleaved = attribute_integer(call, "interleaved", 0);
    Node *real = ir_slice(x, 3, 0, pairs, 1 + interleaved),
         *imaginary = ir_slice(x, 3, interleaved ? 1 : pairs, pairs, 1 + interleaved);
    Node *cosine = rotation_table(call, 1), *sine = rotation_table(call, 2);
    Node *rotated[] = {ir_subtract(ir_multiply(real, cosine), ir_multiply(imaginary, sine)),
                       ir_add(ir_multiply(real, sine), ir_multiply(imaginary, cosine))};
    Node *parts[] = {ir_reshape(stack(rotated, 2, 3 + interleaved), shape_with_size(x->shape, 3, 2 * pairs)),
                     ir_slice(x, 3, 2 * pairs, size - 2 * pairs, 1)};
    set_output(call, 0, join_heads(ir_concat(parts, 2, 3), input(call, 0)->shape.rank));
}

OPERATOR_TABLE(
    attention_operators, //
    {.name = "Attention",
     .lower = lower_attention,
     .attributes = "is_causal kv_num_heads left_window_size q_num_heads qk_matmul_output_mode right_window_size scale "
                   "softcap softmax_precision"},
    {.name = "RotaryEmbedding",
     .lower = lower_rotary_embedding,
     .attributes = "interleaved num_heads rotary_embedding_dim"});
