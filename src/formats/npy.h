/* The parts of NumPy's format that are of use outside it. */
#pragma once

#include "formats/strided.h"

#define GPC_ONE_DIMENSION UINT64_MAX

/* Writes a header, and returns its size. `descr` is a Python literal. With GPC_ONE_DIMENSION for `columns`, the size
 * does not depend on `rows`. */
size_t gpc_npy_header(char header[GPC_MAX_HEADER_BYTES], const char *descr, uint64_t rows, uint64_t columns);

/* Sets a layout's type and byte order from three characters such as <f4. False if they name no real number. */
bool gpc_npy_type(const char *text, gpc_layout *layout);
