// Autocast, with the lists of operators that CUDA uses.
#include <ATen/autocast_mode.h>

#include <span>

#include "csrc/runtime/compat.h"

namespace torch_ext::ops {
namespace {

// ATen's lists name these without their namespace.
using at::IntArrayRef;
using at::Scalar;
using at::ScalarType;
using at::Tensor;
TORCH_EXT_IF_NAMED(using at::DimnameList;)

#define IN_HALF(...) KERNEL_PRIVATEUSEONE(__VA_ARGS__, lower_precision_fp)
#define IN_FLOAT(...) KERNEL_PRIVATEUSEONE(__VA_ARGS__, fp32)
#define GIVING_FLOAT(...) KERNEL_PRIVATEUSEONE(__VA_ARGS__, fp32_set_opt_dtype)
#define IN_WIDEST(...) KERNEL_PRIVATEUSEONE(__VA_ARGS__, promote)

// These have no kernel for halves, and the CPU's autocast runs them in float32.
constexpr std::array kWithoutHalves{"fft_fft",
                                    "fft_fft2",
                                    "fft_fftn",
                                    "fft_hfft",
                                    "fft_ifft",
                                    "fft_ifft2",
                                    "fft_ifftn",
                                    "fft_ihfft",
                                    "fft_irfft",
                                    "fft_irfft2",
                                    "fft_irfftn",
                                    "fft_rfft",
                                    "fft_rfft2",
                                    "fft_rfftn",
                                    "stft",
                                    "stft.center",
                                    "quantile",
                                    "quantile.scalar",
                                    "nanquantile",
                                    "nanquantile.scalar",
                                    "polar",
                                    "view_as_complex",
                                    "ctc_loss.IntList",
                                    "ctc_loss.Tensor",
                                    "_lu_with_info",
                                    "cholesky",
                                    "cholesky_inverse",
                                    "cholesky_solve",
                                    "geqrf",
                                    "inverse",
                                    "lu_solve",
                                    "orgqr",
                                    "ormqr",
                                    "pinverse",
                                    "qr",
                                    "svd",
                                    "triangular_solve",
                                    "linalg_cholesky",
                                    "linalg_cholesky_ex",
                                    "linalg_cond",
                                    "linalg_cond.p_str",
                                    "linalg_eig",
                                    "linalg_eigh",
                                    "linalg_eigvals",
                                    "linalg_eigvalsh",
                                    "linalg_householder_product",
                                    "linalg_inv",
                                    "linalg_inv_ex",
                                    "linalg_lstsq",
                                    "linalg_matrix_rank",
                                    "linalg_matrix_rank.atol_rtol_float",
                                    "linalg_matrix_rank.atol_rtol_tensor",
                                    "linalg_matrix_rank.tol_tensor",
                                    "linalg_qr",
                                    "linalg_solve",
                                    "linalg_svd",
                                    "linalg_svdvals",
                                    "linalg_tensorinv",
                                    "linalg_tensorsolve"};

void in_float(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard uncast(c10::DispatchKey::AutocastPrivateUse1);
  for (c10::IValue& argument : std::span(*stack).last(op.schema().arguments().size())) {
    if (!argument.isTensor()) continue;
    argument = at::autocast::cached_cast(at::kFloat, argument.toTensor(), at::kPrivateUse1);
  }
  op.callBoxed(stack);
}

TORCH_LIBRARY_IMPL(_, AutocastPrivateUse1, m) {
  m.fallback(torch::CppFunction::makeFallthrough());
}

TORCH_LIBRARY_IMPL(aten, AutocastPrivateUse1, m) {
  AT_FORALL_LOWER_PRECISION_FP(IN_HALF)
  AT_FORALL_FP32(IN_FLOAT)
  AT_FORALL_FP32_SET_OPT_DTYPE(GIVING_FLOAT)
  AT_FORALL_DIFFERENT_REDISPATCH_SIGNATURE(KERNEL_DIFFERENT_REDISPATCH_SIGNATURE_PRIVATEUSEONE)
  AT_FORALL_PROMOTE(IN_WIDEST)
  // CUDA refuses this one. The CPU runs it in float32.
  IN_FLOAT(binary_cross_entropy)
  for (const char* name : kWithoutHalves) {
    m.impl(name, torch::CppFunction::makeFromBoxedFunction<in_float>());
  }
}

}  // namespace
}  // namespace torch_ext::ops
