/* Formulas: the arithmetic part of SQL expressions over REAL values, compiled to steps for a
 * stack. There is no loop, call or text in one, so a stranger's formula can only compute.
 * NULL is NaN here, and so is any result that is not finite. */
#pragma once

#include "format/base/memory.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    LIMIT_FORMULA_STEPS = 4096 /* Also after the signals that it names are written out. */
};

enum operation {
    OP_NUMBER,
    OP_NAME, /* These three have a name until it is bound, and then an input. */
    OP_RATE,
    OP_TIME,
    OP_INPUT,
    OP_NEGATE,
    OP_NOT,
    OP_ABS,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_LESS,
    OP_LESS_EQUAL,
    OP_GREATER,
    OP_GREATER_EQUAL,
    OP_EQUAL,
    OP_UNEQUAL,
    OP_AND,
    OP_OR,
    OP_MIN,
    OP_MAX,
    OP_NULLIF,
    OP_COALESCE,
    OP_IIF,
};

struct step {
    enum operation op;
    union {
        double number;
        const char *name; /* In lower case. */
        uint32_t input;
    };
};

struct formula {
    const char *text;
    const struct step *steps; /* Operands come before their operator. */
    size_t step_count;
};

static inline bool step_has_name(const struct step *step)
{
    return step->op == OP_NAME || step->op == OP_RATE || step->op == OP_TIME;
}

/* The length of the signal's name at the start of `text`, or 0. */
size_t name_length(const char *text);
int formula_parse(struct arena *, const char *text, struct formula *, struct error *err);
/* Evaluates steps in which every name has been replaced by a number or an input. */
double formula_evaluate(const struct step *steps, size_t count, const double *inputs);
