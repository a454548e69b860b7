/* Reads the body of RECORD_HOTSPOTS, which may be a stranger's, in time that is linear in its size
 * and within the limits of stacks.h. Forget the tables at each segment. */
#pragma once

#include "format/base/bytes.h"
#include "format/hotspots/stacks.h"

/* Whether decoding this body will first forget the tables. */
bool stacks_start_anew(struct cursor body);
int stacks_decode(struct stacks *, struct cursor body, struct error *err);
