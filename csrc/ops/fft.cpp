// Fourier transforms of any length and of real signals, in terms of the engine's complex ones.
#include "csrc/kernels/fft.h"

#include <ATen/ATen.h>
#include <ATen/WrapDimUtilsMulti.h>
#include <ATen/native/Resize.h>
#include <ATen/native/SpectralOpsUtils.h>

#include <bit>
#include <numeric>

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/launch.h"
#include "csrc/kernels/order.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/register.h"

namespace torch_ext::ops {
namespace {

using at::Tensor;
using kernels::constant;
using kernels::Loop;

double scale_of(int64_t normalization, int64_t n) {
  using Mode = at::native::fft_norm_mode;
  const auto mode = static_cast<Mode>(normalization);
  const auto points = static_cast<double>(n);
  return mode == Mode::none ? 1 : 1 / (mode == Mode::by_root_n ? std::sqrt(points) : points);
}

Tensor empty_along(const Tensor& like, int64_t dim, int64_t size) {
  at::DimVector sizes(like.sizes());
  sizes[dim] = size;
  return at::empty(sizes, like.options().dtype(c10::toComplexType(like.scalar_type())));
}

// Adds an input that counts along dimension 0.
Loop with_position(Loop loop) {
  loop.add_counter(0, at::kInt);
  return loop;
}

// The function takes the loop's inputs, `lengths` and the sign.
void run_step(const char* name, Loop loop, at::IntArrayRef lengths, bool forward) {
  const at::ScalarType dtype = loop.operands[0].dtype;
  for (const int64_t length : lengths) loop.operands.push_back(constant(length, at::kInt));
  loop.operands.push_back(constant(forward ? 1 : -1, c10::toRealValueType(dtype)));
  kernels::sort_and_merge(loop, 0, loop.rank(), 0);
  kernels::elementwise({"fourier", name}, dtype, std::move(loop));
}

void reverse(kernels::Operand& operand, int dim, int64_t first) {
  operand.origin += first * operand.strides[dim];
  operand.strides[dim] = -operand.strides[dim];
}

// `in` is a real tensor, a complex one such as `out` itself, or a real and an imaginary part.
void transform(at::TensorList in, const Tensor& out, int64_t dim, bool forward, double scale);

// Bluestein's algorithm: between two chirps, the transform is a convolution of any longer period.
void transform_by_convolution(const Tensor& in, const Tensor& out, int64_t dim, bool forward,
                              double scale) {
  const int64_t n = in.size(dim);
  auto period = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * n - 1)));
  if (period / 4 * 3 >= 2 * n - 1) period = period / 4 * 3;
  const auto chirp = [&](int64_t size, bool sign) {
    const Tensor values = at::empty({size}, out.options());
    run_step("chirp", with_position(kernels::loop_of({values})), {n, period}, sign);
    at::DimVector shape(out.dim(), 1);
    shape[dim] = size;
    return values.view(shape);
  };
  const Tensor ends = chirp(n, forward);
  const Tensor filter = chirp(period, !forward);
  transform(filter, filter, dim, true, scale / static_cast<double>(period));

  const Tensor padded = empty_along(out, dim, period);
  Tensor signal = padded.narrow(dim, 0, n);
  at::mul_out(signal, in, ends);
  padded.narrow(dim, n, period - n).zero_();
  const Tensor spectrum = at::empty_like(padded);
  transform(padded, spectrum, dim, true, 1);
  transform(spectrum.mul_(filter), padded, dim, false, 1);
  Tensor result = out;
  at::mul_out(result, signal, ends);
}

void transform(at::TensorList in, const Tensor& out, int64_t dim, bool forward, double scale) {
  if (!kernels::is_fft_length(out.size(dim))) {
    const Tensor whole = in.size() == 1 ? in[0] : at::complex(in[0], in[1]);
    return transform_by_convolution(whole, out, dim, forward, scale);
  }
  c10::SmallVector<Tensor, 3> tensors{out};
  tensors.append(in.begin(), in.end());
  kernels::fft(kernels::loop_of(tensors), static_cast<int>(out.dim() - 1 - dim), forward, scale);
}

// In each of the dimensions below `dims`, entry 0 is its own opposite and the rest run backwards.
void conjugate_opposites(Loop loop, int dims) {
  if (dims == 1) {
    kernels::sort_and_merge(loop, 0, loop.rank(), 0);
    return kernels::launch({"elementwise", {"fourier", "conjugate"}, loop.operands[0].dtype}, loop);
  }
  const int dim = dims - 1;
  Loop rest = loop;
  rest.narrow(dim, 1, loop.sizes[dim] - 1);
  reverse(rest.operands[1], dim, rest.sizes[dim] - 1);
  loop.narrow(dim, 0, 1);
  conjugate_opposites(std::move(loop), dim);
  conjugate_opposites(std::move(rest), dim);
}

// Completes the last dimension of a real signal's spectrum over the last `dims` dimensions.
void mirror(const Tensor& spectrum, int64_t dims) {
  const int64_t n = spectrum.size(-1);
  const int64_t missing = (n - 1) / 2;
  if (missing == 0) return;
  Loop loop = kernels::loop_of(
      {spectrum.narrow(-1, n - missing, missing), spectrum.narrow(-1, 1, missing)});
  reverse(loop.operands[1], 0, missing - 1);
  conjugate_opposites(std::move(loop), static_cast<int>(dims));
}

// The last dimension's neighbours as complex numbers: one view, or else one for each part.
std::vector<Tensor> in_pairs(const Tensor& signal) {
  const auto is_even = [](int64_t count) { return count % 2 == 0; };
  const Tensor pairs = signal.unflatten(-1, {-1, 2});
  if (signal.stride(-1) == 1 && is_even(signal.storage_offset()) &&
      std::all_of(signal.strides().begin(), signal.strides().end() - 1, is_even)) {
    return {at::view_as_complex(pairs)};
  }
  return pairs.unbind(-1);
}

// One of the two has n / 2 + 1 entries. The other has n / 2, so its entry n / 2 is its entry 0.
void convert_spectrum(const Tensor& from, const Tensor& to, int64_t n, bool forward) {
  const Tensor written = to.narrow(-1, 0, n / 4 + 1);
  const Tensor read = from.narrow(-1, 0, n / 4 + 1);
  Loop rest = with_position(kernels::loop_of({written, written, read, read}, 2));
  Loop ends = rest;
  ends.narrow(0, 0, 1);
  reverse(ends.operands[forward ? 1 : 3], 0, n / 2);
  run_step("real_spectrum", std::move(ends), {n}, forward);
  reverse(rest.operands[1], 0, n / 2);
  reverse(rest.operands[3], 0, n / 2);
  rest.narrow(0, 1, n / 4);
  run_step("real_spectrum", std::move(rest), {n}, forward);
}

// These two work along the last dimension. An even length takes a transform of half the length.
void transform_real(const Tensor& signal, const Tensor& half_spectrum, double scale) {
  const int64_t last = signal.dim() - 1;
  const int64_t n = signal.size(last);
  const Tensor spectrum = empty_along(signal, last, n % 2 == 0 ? n / 2 : n);
  if (n % 2 != 0) {
    transform(signal, spectrum, last, true, scale);
    half_spectrum.copy_(spectrum.narrow(last, 0, n / 2 + 1));
    // Rounding would leave the sum of the signal a small imaginary part.
    at::imag(half_spectrum.select(last, 0)).zero_();
    return;
  }
  transform(in_pairs(signal), spectrum, last, true, scale / 2);
  convert_spectrum(spectrum, half_spectrum, n, true);
}

void transform_to_real(const Tensor& half_spectrum, const Tensor& signal, double scale) {
  const int64_t last = signal.dim() - 1;
  const int64_t n = signal.size(last);
  const Tensor spectrum = empty_along(signal, last, n % 2 == 0 ? n / 2 : n);
  if (n % 2 != 0) {
    spectrum.narrow(last, 0, n / 2 + 1).copy_(half_spectrum);
    at::imag(spectrum.select(last, 0)).zero_();
    mirror(spectrum, 1);
    transform(spectrum, spectrum, last, false, scale);
    signal.copy_(at::real(spectrum));
    return;
  }
  convert_spectrum(half_spectrum, spectrum, n, false);
  transform(spectrum, in_pairs(signal)[0], last, false, scale);
}

// The order in which the CPU lays out a result, slowest first: the other dimensions by the input's
// strides, then the transformed ones likewise, but for a real signal's, which stays last.
at::DimVector memory_order(const Tensor& self, at::IntArrayRef dims, bool is_real) {
  const auto transformed = at::dim_list_to_bitset(dims, self.dim());
  for (const int64_t d : dims) {
    TORCH_CHECK(d >= 0 && self.size(d) > 0, "Cannot transform dimension ", d, " of ", self.sizes());
  }
  TORCH_CHECK(!dims.empty() && self.dim() > 0, "A transform needs a dimension");
  at::DimVector order(self.dim());
  std::iota(order.begin(), order.end(), 0);
  auto* middle =
      std::partition(order.begin(), order.end(), [&](int64_t d) { return !transformed[d]; });
  std::ranges::copy(dims, middle);
  const auto slower = [&](int64_t a, int64_t b) { return self.stride(a) > self.stride(b); };
  std::stable_sort(order.begin(), middle, slower);
  std::stable_sort(middle, order.end() - (is_real ? 1 : 0), slower);
  return order;
}

// Transforms the `count` dimensions that end at `last`, the first of them from `in`.
void transform_each(Tensor in, const Tensor& out, int64_t last, int64_t count, bool forward,
                    int64_t normalization) {
  for (int64_t d = last; d > last - count; --d) {
    transform(std::exchange(in, out), out, d, forward, scale_of(normalization, out.size(d)));
  }
}

Tensor complex_to_complex(const Tensor& self, at::IntArrayRef dims, int64_t normalization,
                          bool forward) {
  TORCH_CHECK(self.is_complex(), "Expected a complex tensor, but got ", self.scalar_type());
  if (dims.empty()) return self.clone();
  TORCH_CHECK(is_among(self.scalar_type(), kComplexes), "Unsupported dtype ", self.scalar_type());
  const at::DimVector order = memory_order(self, dims, /*is_real=*/false);
  Tensor out = at::empty_permuted(self.sizes(), order, self.options());
  transform_each(self.permute(order), out.permute(order), self.dim() - 1, std::ssize(dims), forward,
                 normalization);
  return out;
}

Tensor real_to_complex(const Tensor& self, at::IntArrayRef dims, int64_t normalization,
                       bool onesided) {
  TORCH_CHECK(is_among(self.scalar_type(), kFullFloats), "Unsupported dtype ", self.scalar_type());
  const at::DimVector order = memory_order(self, dims, /*is_real=*/true);
  const int64_t n = self.size(dims.back());
  at::DimVector sizes(self.sizes());
  if (onesided) sizes[dims.back()] = n / 2 + 1;
  Tensor out = at::empty_permuted(sizes, order,
                                  self.options().dtype(c10::toComplexType(self.scalar_type())));
  if (out.numel() == 0) return out;
  const Tensor spectrum = out.permute(order);
  const Tensor half = spectrum.narrow(-1, 0, n / 2 + 1);
  transform_real(self.permute(order), half, scale_of(normalization, n));
  transform_each(half, half, self.dim() - 2, std::ssize(dims) - 1, true, normalization);
  if (!onesided) mirror(spectrum, std::ssize(dims));
  return out;
}

Tensor complex_to_real(const Tensor& self, at::IntArrayRef dims, int64_t normalization, int64_t n) {
  TORCH_CHECK(is_among(self.scalar_type(), kComplexes), "Unsupported dtype ", self.scalar_type());
  TORCH_CHECK(!dims.empty() && n > 0 && self.size(dims.back()) > n / 2, "A spectrum of shape ",
              self.sizes(), " is too short for ", n, " points");
  const Tensor spectrum =
      dims.size() == 1
          ? self
          : complex_to_complex(self, dims.slice(0, dims.size() - 1), normalization, false);
  const at::DimVector order = memory_order(spectrum, dims.back(), /*is_real=*/true);
  at::DimVector sizes(self.sizes());
  sizes[dims.back()] = n;
  Tensor out = at::empty_permuted(sizes, order,
                                  self.options().dtype(c10::toRealValueType(self.scalar_type())));
  if (out.numel() == 0) return out;
  transform_to_real(spectrum.permute(order).narrow(-1, 0, n / 2 + 1), out.permute(order),
                    scale_of(normalization, n));
  return out;
}

template <class Last>
void add_transform(torch::Library& library, const std::string& name,
                   Tensor (*function)(const Tensor&, at::IntArrayRef, int64_t, Last)) {
  add_kernel(library, name, function);
  add_kernel(library, name + ".out",
             [function](const Tensor& self, at::IntArrayRef dims, int64_t normalization, Last last,
                        Tensor& out) -> Tensor& {
               TORCH_CHECK(out.device() == self.device(), "Expected out tensor to have device ",
                           self.device(), ", but got ", out.device(), " instead");
               const Tensor result = function(self, dims, normalization, last);
               at::native::resize_output(out, result.sizes());
               return out.copy_(result);
             });
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  add_transform(m, "_fft_c2c", complex_to_complex);
  add_transform(m, "_fft_r2c", real_to_complex);
  add_transform(m, "_fft_c2r", complex_to_real);
}

}  // namespace
}  // namespace torch_ext::ops
