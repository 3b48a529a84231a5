// Winograd's input and output transforms.
#include "codegen/families.h"

#include "codegen/access.h"
#include "codegen/expression.h"
#include "codegen/memory.h"
#include "passes/tiling.h"

#include <math.h>

// Gives the template $name(in, out), for out = matrix * in, with no work for the matrix's zeros and ones.
static void write_mixer(Writer *writer, const char *name, const char *type, const double *matrix, int64_t outputs,
                        int64_t inputs) {
    Routine *routine = begin_routine(writer, name);
    text_print(&routine->parameters, "const %s *in, %s *out", type, type);
    for (int row = 0; row < outputs; row++) {
        Text sum = {.context = writer->context};
        for (int column = 0; column < inputs; column++) {
            double factor = matrix[row * inputs + column];
            if (factor == 0)
                continue;
            text_print(&sum, "%s", factor < 0 ? (sum.length ? " - " : "-") : (sum.length ? " + " : ""));
            if (fabs(factor) != 1)
                text_print(&sum, "%s * ", real_literal(writer->context, TYPE_F32, fabs(factor)));
            text_print(&sum, "in[%d]", column);
        }
        emit(routine, "out[%d] = %s;", row, text_string(&sum));
    }
    finish_routine(routine, "void");
}

void write_mixers(Writer *writer, int lanes) {
    const Node *node = writer->kernel->anchor;
    Shape from = node->inputs[0]->shape, to = node->shape;
    const char *type = vector_type(writer->context, "float", lanes);
    write_mixer(writer, "mix_rows", type, node->transform.rows, to.dims[0], from.dims[0]);
    write_mixer(writer, "mix_columns", type, node->transform.columns, to.dims[1], from.dims[1]);
}

typedef struct {
    Index place;
    const char *factor;
} MatrixTerm;

// Each row of F(2,3)'s input transform has two entries that are not zero. This is the first or the last of a row that
// only the running kernel knows.
static MatrixTerm term_of_row(Routine *routine, const double *matrix, Index row, bool is_last) {
    constexpr int SIZE = 4;
    Text place = {.context = routine->context}, factor = {.context = routine->context};
    for (int i = 0; i < SIZE; i++) {
        int column = is_last ? SIZE - 1 : 0;
        while (matrix[i * SIZE + column] == 0)
            column += is_last ? -1 : 1;
        const char *test = i < SIZE - 1 ? format(routine->context, "%s == %d ? ", index_text(row), i) : "";
        const char *joint = i ? " : " : "";
        text_print(&place, "%s%s%d", joint, test, column);
        text_print(&factor, "%s%s%s", joint, test, real_literal(routine->context, TYPE_F32, matrix[i * SIZE + column]));
    }
    Index index = define_index(routine, text_string(&place), SIZE);
    return (MatrixTerm){index, define(routine, "float", 1, text_string(&factor)).text};
}

bool try_transform_element(Routine *routine, const Node *transform, Point point, Value *value) {
    if (index_has_lane(point.at[0]) || index_has_lane(point.at[1]))
        return false;
    MatrixTerm rows[2], columns[2];
    for (int i = 0; i < 2; i++) {
        rows[i] = term_of_row(routine, transform->transform.rows, point.at[0], i);
        columns[i] = term_of_row(routine, transform->transform.columns, point.at[1], i);
    }
    Text sum = {.context = routine->context};
    for (int i = 0; i < 4; i++) {
        point.at[0] = rows[i / 2].place;
        point.at[1] = columns[i % 2].place;
        text_print(&sum, "%s%s * %s * %s", i ? " + " : "", rows[i / 2].factor, columns[i % 2].factor,
                   read_node(routine, transform->inputs[0], point).text);
    }
    *value = define(routine, "float", point.lanes, text_string(&sum));
    return true;
}

static Point tile_point(Routine *routine, Shape shape, const WinogradTiling *tiling) {
    const Kernel *kernel = routine->writer->kernel;
    Point point = origin_point(routine->context, kernel->lanes);
    point.at[0] = routine_literal(routine, "y", shape.dims[0]);
    point.at[1] = routine_literal(routine, "x", shape.dims[1]);
    Index band = routine_parameter(routine, "band", tiling->bands);
    point.at[2] = index_join(band, tiling->band_tiles, routine_parameter(routine, "tile", tiling->band_tiles));
    // The last band reaches past the tiles. Knowing that no work-item does saves divisions for every load.
    if (runs_items_in_turn(routine->writer->architecture) && tiling->bands > 1)
        point.at[2] = define_index(routine, index_text(point.at[2]), tiling->tiles);
    Index block = routine_parameter(routine, "block", kernel->range[0]);
    point.at[3] = index_join(block, kernel->lanes, index_lane(routine->context, kernel->lanes));
    return point;
}

void write_transform(Writer *writer) {
    const Node *node = writer->kernel->anchor;
    Shape from = node->inputs[0]->shape, to = node->shape;
    WinogradTiling tiling = winograd_tiling(&node->decision->problem, &node->decision->schedule, writer->architecture);
    Routine *input = begin_routine(writer, "input"), *output = begin_routine(writer, "store");
    finish_reader(input, node->inputs[0], tile_point(input, from, &tiling), nullptr);
    // The template itself leaves out the tiles past the last.
    finish_store(output, tile_point(output, to, &tiling), (Shape){});

    write_mixers(writer, writer->kernel->lanes);
    writer->takes_band = tiling.bands > 1;
    Template *template = &writer->template;
    template_text(template, "VECTOR", vector_type(writer->context, "float", writer->kernel->lanes));
    template_number(template, "BANDED", writer->takes_band);
    template_number(template, "TILES", tiling.tiles);
    template_number(template, "IN_HEIGHT", from.dims[0]);
    template_number(template, "IN_WIDTH", from.dims[1]);
    template_number(template, "OUT_HEIGHT", to.dims[0]);
    template_number(template, "OUT_WIDTH", to.dims[1]);
}
