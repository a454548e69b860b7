/* Runs a formula's steps, with SQLite's rules for NULL. */
#include "format/profile/formula.h"

#include <math.h>
#include <stdbool.h>

static bool is_true(double value)
{
    return !isnan(value) && value != 0;
}

static double unless_null(double a, double b, double result)
{
    return isnan(a) || isnan(b) ? NAN : result;
}

static double combine(enum operation op, double a, double b)
{
    switch (op) {
    case OP_ADD:
        return a + b;
    case OP_SUBTRACT:
        return a - b;
    case OP_MULTIPLY:
        return a * b;
    case OP_DIVIDE:
        return b == 0 ? NAN : a / b;
    case OP_LESS:
        return unless_null(a, b, a < b);
    case OP_LESS_EQUAL:
        return unless_null(a, b, a <= b);
    case OP_GREATER:
        return unless_null(a, b, a > b);
    case OP_GREATER_EQUAL:
        return unless_null(a, b, a >= b);
    case OP_EQUAL:
        return unless_null(a, b, a == b);
    case OP_UNEQUAL:
        return unless_null(a, b, a != b);
    case OP_AND:
        return a == 0 || b == 0 ? 0 : unless_null(a, b, 1);
    case OP_OR:
        return is_true(a) || is_true(b) ? 1 : unless_null(a, b, 0);
    case OP_MIN:
        return unless_null(a, b, MIN(a, b));
    case OP_MAX:
        return unless_null(a, b, MAX(a, b));
    case OP_NULLIF:
        return a == b ? NAN : a;
    case OP_COALESCE:
        return isnan(a) ? b : a;
    default:
        return NAN;
    }
}

/* The parser only makes steps whose operands are on the stack, which the analyzer cannot know. */
/* NOLINTBEGIN(clang-analyzer-core.*) */
double formula_evaluate(const struct step *steps, size_t count, const double *inputs)
{
    double stack[LIMIT_FORMULA_STEPS], *below = stack;
    double top = NAN; /* The top of the stack stays in a register. */
    for (const struct step *step = steps; step < steps + count; step++)
        switch (step->op) {
        case OP_NUMBER:
            *below++ = top;
            top = step->number;
            break;
        case OP_INPUT:
            *below++ = top;
            top = inputs[step->input];
            break;
        case OP_NEGATE:
            top = -top;
            break;
        case OP_NOT:
            top = unless_null(top, top, top == 0);
            break;
        case OP_ABS:
            top = fabs(top);
            break;
        case OP_IIF:
            below -= 2;
            top = is_true(below[0]) ? below[1] : top;
            break;
        default:
            top = combine(step->op, *--below, top);
        }
    return isfinite(top) ? top + 0.0 : NAN; /* Adding 0 turns -0 into 0. */
}
/* NOLINTEND(clang-analyzer-core.*) */
