// Linear attention, unrolled over its tokens.
#include "frontend/compose.h"
#include "frontend/layers.h"
#include "ir/check.h"

#include <math.h>

// Each token is a few launches.
constexpr int MAX_TOKENS = 4096;

enum { INPUT_QUERY, INPUT_KEY, INPUT_VALUE, INPUT_PAST_STATE, INPUT_DECAY, INPUT_BETA };
enum { AXIS_TOKEN = 1, AXIS_HEAD, AXIS_ROW = 4, AXIS_COLUMN };

// A key head serves either several states or several queries.
typedef struct {
    int64_t batch, tokens, key_heads, states_per_key, queries_per_key, key_size, value_size;
} Sizes;

// Each is float32 [batch, token, key head, state of that head, row, column], or broadcasts to that.
typedef struct {
    Node *queries, *keys, *values; // as rows
    Node *retained, *rates;        // null where the update rule has none
} Tokens;

static int64_t head_size(const Call *call, int index, int64_t heads) {
    Node *x = require_rank(input(call, index), 3, "an input with heads");
    if (x->shape.dims[2] == 0 || x->shape.dims[2] % heads)
        fail(call->context, "%s does not split into %lld heads", describe(x), (long long)heads);
    return x->shape.dims[2] / heads;
}

static Sizes read_sizes(const Call *call) {
    int64_t query_heads = attribute_count(call, "q_num_heads", 0), key_heads = attribute_count(call, "kv_num_heads", 0);
    bool has_value_heads = attribute_integer(call, "v_num_heads", 0);
    int64_t value_heads = has_value_heads ? attribute_count(call, "v_num_heads", 0) : key_heads;
    if (query_heads % key_heads || value_heads % key_heads || (has_value_heads && query_heads != key_heads))
        fail(call->context, "%lld query heads, %lld key heads and %lld value heads do not fit together",
             (long long)query_heads, (long long)key_heads, (long long)value_heads);
    const int64_t *dims = input(call, INPUT_QUERY)->shape.dims;
    return (Sizes){.batch = dims[0],
                   .tokens = dims[1],
                   .key_heads = key_heads,
                   .states_per_key = value_heads / key_heads,
                   .queries_per_key = query_heads / key_heads,
                   .key_size = head_size(call, INPUT_QUERY, query_heads),
                   .value_size = head_size(call, INPUT_VALUE, value_heads)};
}

// Input `index`, with its last axis split into `parts`.
static Node *split_input(const Call *call, int index, Sizes sizes, Shape parts, const char *name) {
    Node *x = require_shape(input(call, index), SHAPE(sizes.batch, sizes.tokens, shape_count(parts)), name);
    check_float(x);
    check_same_type(x, input(call, INPUT_QUERY));
    return reshape_axes(ir_cast(x, TYPE_F32), AXIS_HEAD, AXIS_HEAD + 1, parts);
}

static Tokens read_tokens(const Call *call, Sizes sizes) {
    enum { GATED_DELTA, GATED, DELTA, LINEAR };
    int rule = attribute_choice(call, "update_rule", "gated_delta gated delta linear");
    if (has_input(call, INPUT_DECAY) != (rule == GATED || rule == GATED_DELTA) ||
        has_input(call, INPUT_BETA) != (rule == DELTA || rule == GATED_DELTA))
        fail(call->context, "the gated rules and no others take a decay, and the delta rules and no others a beta");
    int64_t heads = sizes.key_heads, states = sizes.states_per_key;
    Tokens tokens = {
        .queries =
            split_input(call, INPUT_QUERY, sizes, SHAPE(heads, 1, sizes.queries_per_key, sizes.key_size), "query"),
        .keys = split_input(call, INPUT_KEY, sizes, SHAPE(heads, 1, 1, sizes.key_size), "key"),
        .values = split_input(call, INPUT_VALUE, sizes, SHAPE(heads, states, 1, sizes.value_size), "value"),
    };
    if (has_input(call, INPUT_DECAY)) {
        int64_t rows = head_size(call, INPUT_DECAY, heads * states) == 1 ? 1 : sizes.key_size;
        tokens.retained =
            ir_unary(FN_EXP, split_input(call, INPUT_DECAY, sizes, SHAPE(heads, states, rows, 1), "decay"));
    }
    if (has_input(call, INPUT_BETA)) {
        Shape parts = head_size(call, INPUT_BETA, 1) == 1 ? SHAPE(1, 1, 1, 1) : SHAPE(heads, states, 1, 1);
        tokens.rates = split_input(call, INPUT_BETA, sizes, parts, "beta");
    }
    return tokens;
}

static Node *at_token(Node *x, int64_t token) {
    return ir_slice(x, AXIS_TOKEN, token, 1, 1);
}

static Node *next_state(Node *state, const Tokens *tokens, int64_t token) {
    Node *key = at_token(tokens->keys, token), *update = at_token(tokens->values, token);
    if (tokens->retained)
        state = ir_multiply(state, at_token(tokens->retained, token));
    if (tokens->rates)
        update = ir_multiply(ir_subtract(update, numpy_matmul(key, state)), at_token(tokens->rates, token));
    return ir_add(state, ir_multiply(ir_move_axis(key, AXIS_COLUMN, AXIS_ROW), update));
}

static Node *join_tokens(const Call *call, NodeList parts, Shape shape) {
    return parts.count ? ir_reshape(ir_concat(parts.items, parts.count, AXIS_TOKEN), shape)
                       : filled(call->graph, TYPE_F32, shape, 0);
}

static void lower_linear_attention(Call *call) {
    Sizes sizes = read_sizes(call);
    Tokens tokens = read_tokens(call, sizes);
    if (sizes.tokens > MAX_TOKENS)
        fail(call->context, "it has more than %d tokens; run it in parts, and pass the state on", MAX_TOKENS);
    Type type = input(call, INPUT_QUERY)->type;
    int64_t state_heads = sizes.key_heads * sizes.states_per_key;
    Shape state_shape = SHAPE(sizes.batch, state_heads, sizes.key_size, sizes.value_size);
    Node *past = has_input(call, INPUT_PAST_STATE)
                     ? require_shape(input(call, INPUT_PAST_STATE), state_shape, "past_state")
                     : filled(call->graph, type, state_shape, 0);
    check_float(past);
    Node *state = reshape_axes(ir_cast(past, TYPE_F32), 1, 2, SHAPE(1, sizes.key_heads, sizes.states_per_key));
    NodeList outputs = {}, states = {};
    for (int64_t token = 0; token < sizes.tokens; token++) {
        state = next_state(state, &tokens, token);
        PUSH(call->context, states, state);
        PUSH(call->context, outputs, numpy_matmul(at_token(tokens.queries, token), state));
    }
    Shape per_token = SHAPE(sizes.batch, sizes.tokens, state_heads * sizes.queries_per_key, sizes.value_size);
    Node *y = reshape_axes(join_tokens(call, outputs, per_token), 2, 4, SHAPE(per_token.dims[2] * sizes.value_size));
    double scale = attribute_real(call, "scale", 0);
    set_output(call, 0, ir_cast(scale_by(y, scale != 0 ? scale : 1 / sqrt((double)sizes.key_size)), type));
    set_output(call, 1, ir_cast(ir_reshape(state, state_shape), past->type));
    if (has_output(call, 2)) {
        Shape shape = shape_splice(call->context, state_shape, 1, 1, SHAPE(sizes.tokens));
        set_output(call, 2, ir_cast(join_tokens(call, states, shape), past->type));
    }
}

OPERATOR_TABLE(linear_attention_operators, //
               {.name = "LinearAttention",
                .lower = lower_linear_attention,
                .attributes = "chunk_size kv_num_heads q_num_heads scale update_rule v_num_heads",
                .limits = "unrolled, with a few launches for each token; up to 4,096 tokens"});
