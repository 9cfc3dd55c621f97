/* Short names for the types of the plain reference. */
#pragma once

#include "selftest/reference.h"

typedef gpc_plain_array array;
typedef gpc_side_attributes side_attributes;
typedef gpc_pair_rules pair_rules;
