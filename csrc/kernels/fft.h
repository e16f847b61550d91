// The FFT engine: Stockham's algorithm, with one launch for each factor of the length.
#pragma once

#include "csrc/kernels/loop.h"

namespace torch_ext::kernels {

// Whether the engine takes this length: all its prime factors must be small.
bool is_fft_length(int64_t length);

// Operand 0 = `scale` times the discrete Fourier transform along `dim` of operand 1, which may be
// real, or of the real and imaginary parts in operands 1 and 2. The output is complex, and either
// is the input or does not overlap it.
void fft(const Loop& loop, int dim, bool forward, double scale);

}  // namespace torch_ext::kernels
