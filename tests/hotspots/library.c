#include "spin.h"

void thirty(double seconds)
{
    SPIN(seconds);
}
