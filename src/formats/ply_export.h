/* Writes OBS's points, with their results, as a binary .ply. */
#pragma once

#include "formats/export.h"

extern const gpc_exporter gpc_ply_exporter;
