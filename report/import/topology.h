/* The output of `lscpu -p`, with any choice of columns, or of `lscpu -e`. */
#pragma once

#include "format/base/error.h"
#include "format/tape/writer.h"

#include <stdio.h>

/* Describes each online CPU to the writer. An error names the line. */
int topology_import(FILE *, struct writer *, struct error *err);
