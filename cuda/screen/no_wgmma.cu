// Stands in for wgmma.cu in a quick build without a Hopper card. No card that can run such a build asks for it.
#include "screen/screen.cuh"

void gpc::screen_by_wgmma(Stream &stream, const ScoringArgs &) { stream.check(cudaErrorNoKernelImageForDevice); }
