// The elementwise _foreach operators that optimizers, clipping and averaging of weights use. What
// the list engine does not take, ATen's composites pass to the plain operators one by one.
#include <ATen/OpMathType.h>

#include <cmath>

#include "csrc/kernels/lists.h"
#include "csrc/ops/dtypes.h"
#include "csrc/ops/memory.h"
#include "csrc/ops/register.h"
#include "csrc/runtime/compat.h"

namespace torch_ext::ops {
namespace {

using c10::IValue;

struct ListOperator {
  enum Rules : uint8_t {
    kWideScalars = 1,  // Scalars are not rounded to a half dtype first.
    kOverwrites = 2,   // The first list is no input, and the second may have another dtype.
  };

  const char* name;
  kernels::Function function;
  int rules = 0;
  // The function's last input, if it has one more than the operator. `alpha` multiplies it.
  std::optional<double> last;
};

constexpr auto kOperators = std::to_array<ListOperator>({
    {"add", {"arithmetic", "add"}, 0, 1},
    {"sub", {"arithmetic", "add"}, 0, -1},
    {"mul", {"arithmetic", "mul"}, ListOperator::kWideScalars},
    {"div", {"arithmetic", "div"}, ListOperator::kWideScalars},
    {"addcmul", {"arithmetic", "addcmul"}, ListOperator::kWideScalars},
    {"addcdiv", {"arithmetic", "addcdiv"}, ListOperator::kWideScalars},
    {"lerp", {"arithmetic", "lerp"}, ListOperator::kWideScalars},
    {"maximum", {"clamp", "maximum"}},
    {"minimum", {"clamp", "minimum"}},
    {"clamp_min", {"clamp", "maximum"}},
    {"clamp_max", {"clamp", "minimum"}},
    {"pow", {"power", "pow"}},
    {"neg", {"arithmetic", "neg"}},
    {"abs", {"arithmetic", "abs"}},
    {"sign", {"arithmetic", "sgn"}},
    {"reciprocal", {"arithmetic", "reciprocal"}},
    {"sqrt", {"power", "sqrt"}},
    {"rsqrt", {"power", "rsqrt"}},
    {"exp", {"power", "exp"}},
    {"log", {"power", "log"}},
    {"copy", {"move", "copy"}, ListOperator::kOverwrites},
    {"zero", {"move", "copy"}, ListOperator::kOverwrites, 0},
});

// A scalar exponent takes short cuts, and the tensor of addcmul and addcdiv is a list of scalars.
bool has_other_meaning(std::string_view name, std::string_view overload) {
  return name == "pow" ? overload == ".Scalar" || overload == ".ScalarList"
                       : name.starts_with("addc") && overload == ".Tensor";
}

// The plain operators have rules of their own for any other scalar.
bool fits(const at::Scalar& scalar, at::ScalarType dtype) {
  if (scalar.isComplex() || scalar.isBoolean()) return false;
  constexpr double kLargestHalf = 65504;
  constexpr double kLargestFloat = 3e38;
  return std::abs(scalar.toDouble()) <= (dtype == at::kHalf ? kLargestHalf : kLargestFloat);
}

// Reads one call's arguments, which are lists with an item for each loop, or the same for all.
class ListCall {
 public:
  ListCall(const ListOperator& op, const c10::FunctionSchema& schema, c10::ArrayRef<IValue> values)
      : op_(op), in_place_(schema.returns().empty()) {
    for (size_t i = 0; i < values.size(); ++i) {
      const std::string& name = schema.arguments()[i].name();
      if (name == "alpha") {
        alpha_ = values[i].toScalar();
      } else if (name != "non_blocking") {
        if (selves_.empty() && values[i].isTensorList()) selves_ = values[i].toListRef();
        inputs_.push_back(&values[i]);
      }
    }
    if (selves_.empty()) return;
    dtype_ = selves_.front().toTensor().scalar_type();
    const bool wide = (op.rules & ListOperator::kWideScalars) != 0;
    scalar_dtype_ = wide ? at::toOpMathType(dtype_) : dtype_;
  }

  bool suits_the_engine() const {
    if (selves_.empty() || !fits(alpha_, dtype_)) return false;
    return std::ranges::all_of(inputs_, [&](const IValue* input) {
      if (input->isList() && input->toListRef().size() != selves_.size()) return false;
      if (input->isTensor() && input->toTensor().dim() != 0) return false;
      for (size_t i = 0; i < selves_.size(); ++i) {
        const IValue& item = item_of(*input, i);
        if (item.isTensor() ? !goes_with(item.toTensor(), selves_[i].toTensor())
                            : !fits(item.toScalar(), scalar_dtype_)) {
          return false;
        }
      }
      return true;
    });
  }

  std::vector<at::Tensor> run() const {
    std::vector<at::Tensor> results;
    std::vector<kernels::Loop> loops;
    results.reserve(selves_.size());
    loops.reserve(selves_.size());
    for (size_t i = 0; i < selves_.size(); ++i) {
      const at::Tensor& self = selves_[i].toTensor();
      if (in_place_) self.unsafeGetTensorImpl()->bump_version();
      results.push_back(in_place_ ? self
                                  : make_empty(self.sizes(), self.strides(), self.options()));
      loops.push_back(loop_for(i, results.back()));
    }
    kernels::elementwise_each(op_.function, dtype_, std::move(loops));
    return results;
  }

 private:
  static const IValue& item_of(const IValue& input, size_t i) {
    return input.isList() ? input.toListRef()[i] : input;
  }

  bool overwrites() const { return (op_.rules & ListOperator::kOverwrites) != 0; }

  // Whether the result is like `self`, and like the first list's first tensor, beside this one.
  bool goes_with(const at::Tensor& tensor, const at::Tensor& self) const {
    TORCH_EXT_IF_NAMED(if (tensor.has_names()) return false;)
    const at::Device device = selves_.front().toTensor().device();
    const bool is_scalar = tensor.dim() == 0 && self.dim() > 0;
    const bool may_differ = &tensor != &self && (is_scalar || overwrites());
    return tensor.layout() == at::kStrided && is_among(tensor.scalar_type(), kFloats) &&
           (tensor.scalar_type() == dtype_ || may_differ) &&
           tensor.is_non_overlapping_and_dense() && (is_scalar || tensor.sizes() == self.sizes()) &&
           device.is_privateuseone() &&
           (tensor.device() == device || (is_scalar && tensor.is_cpu()));
  }

  kernels::Loop loop_for(size_t i, const at::Tensor& result) const {
    const auto inputs = c10::ArrayRef<const IValue*>(inputs_).slice(overwrites() ? 1 : 0);
    c10::SmallVector<at::Tensor, 4> tensors{result};
    for (const IValue* input : inputs) {
      if (item_of(*input, i).isTensor()) tensors.push_back(item_of(*input, i).toTensor());
    }
    kernels::Loop loop = kernels::list_loop(tensors);
    for (size_t k = 1; k < tensors.size(); ++k) {
      loop.operands[k].see_as(tensors[k].dim() == 0 ? scalar_dtype_ : dtype_);
    }
    for (size_t k = 0; k < inputs.size(); ++k) {
      if (const IValue& item = item_of(*inputs[k], i); !item.isTensor()) {
        loop.operands.insert(loop.operands.begin() + 1 + k,
                             kernels::constant(item.toScalar(), scalar_dtype_));
      }
    }
    if (op_.last) loop.operands.push_back(kernels::constant(*op_.last * alpha_.toDouble(), dtype_));
    return loop;
  }

  const ListOperator& op_;
  bool in_place_;
  c10::SmallVector<const IValue*, 4> inputs_;
  c10::ArrayRef<IValue> selves_;  // The first list of tensors.
  at::Scalar alpha_ = 1;
  at::ScalarType dtype_ = at::kFloat;
  at::ScalarType scalar_dtype_ = at::kFloat;
};

class ListKernel : public c10::OperatorKernel {
 public:
  explicit ListKernel(const ListOperator& op) : op_(op) {}

  void operator()(const c10::OperatorHandle& handle, c10::DispatchKeySet /*keys*/,
                  torch::jit::Stack* stack) const {
    const c10::FunctionSchema& schema = handle.schema();
    const size_t count = schema.arguments().size();
    const auto results = run(ListCall(op_, schema, torch::jit::last(*stack, count)));
    // The CPU's kernel is the composite.
    if (!results) return handle.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
    torch::jit::drop(*stack, count);
    if (!schema.returns().empty()) torch::jit::push(*stack, *results);
  }

 private:
  static std::optional<std::vector<at::Tensor>> run(const ListCall& call) {
    try {
      return call.suits_the_engine() ? std::optional(call.run()) : std::nullopt;
    } catch (const kernels::NeedsFloat64&) {
      return std::nullopt;
    }
  }

  const ListOperator& op_;
};

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
  for (const ListOperator& op : kOperators) {
    for (const char* form : {"", "_"}) {
      for (const char* overload :
           {"", ".Scalar", ".ScalarList", ".List", ".Tensor", ".ScalarAndTensor"}) {
        const std::string name = c10::str("_foreach_", op.name, form, overload);
        // The functional forms of copy_ and zero_ only serve the compiler.
        const bool is_generated = (op.rules & ListOperator::kOverwrites) != 0 && *form == '\0';
        if (!find_operator(name) || is_generated || has_other_meaning(op.name, overload)) continue;
        m.impl(name.c_str(),
               torch::CppFunction::makeFromBoxedFunctor(std::make_unique<ListKernel>(op)));
      }
    }
  }
}

}  // namespace
}  // namespace torch_ext::ops
