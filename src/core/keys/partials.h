/* Every key is gathered in eight partial results: column c goes to partial c % 8, in rising order. Each starts at 0.
 * Eight SIMD or warp lanes can then compute a key with the same bits as one thread does. */
#pragma once

#include "base/portable.h"

enum { GPC_KEY_SUMS = 8 };
