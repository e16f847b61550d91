#include "csrc/kernels/user_shader.h"

#include <ATen/ATen.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/ceil_div.h>
#include <ATen/record_function.h>
#include <c10/core/GradMode.h>

#include "csrc/kernels/faults.h"
#include "csrc/kernels/shader_text.h"
#include "csrc/kernels/tuning.h"
#include "csrc/runtime/device.h"
#include "csrc/vulkan/stream.h"

namespace torch_ext::kernels {
namespace {

using c10::str;

// The status word and the spilled arguments take a slot each.
constexpr size_t kMaxTensors = vulkan::kMaxSlots - 2;

ScalarType scalar_dtype(const std::string& type, ScalarType compute) {
  static const std::map<std::string, ScalarType> dtypes{
      {"bool", at::kBool},    {"int", at::kInt},         {"uint", at::kUInt32},
      {"int64_t", at::kLong}, {"uint64_t", at::kUInt64}, {"float", at::kFloat},
      {"double", at::kDouble}};
  if (type == "T") return compute;
  const auto found = dtypes.find(type);
  if (found != dtypes.end()) return found->second;
  throw vulkan::CompileError(str("A kernel cannot take a ", type,
                                 ". Its parameters can be Output, Input, T, bool, int, "
                                 "uint, int64_t, uint64_t, float and double."));
}

size_t words_of(ScalarType dtype) {
  return (c10::elementSize(dtype) + 3) / 4;
}

ScalarType promoted_dtype(const std::vector<at::Tensor>& tensors) {
  ScalarType promoted = value_dtype(tensors.front().scalar_type());
  for (const at::Tensor& tensor : tensors) {
    const ScalarType value = value_dtype(tensor.scalar_type());
    // PyTorch does not promote uint64 with other integers. C does.
    const bool integers = c10::isIntegralType(promoted, false) && c10::isIntegralType(value, false);
    promoted = integers && (promoted == at::kUInt64 || value == at::kUInt64)
                   ? at::kUInt64
                   : c10::promoteTypes(promoted, value);
  }
  return promoted;
}

// Whether the tensor's memory is its values, in row-major order.
bool is_plain(const at::Tensor& tensor) {
  return tensor.is_contiguous() && !tensor.is_conj() && !tensor.is_neg() &&
         !tensor._is_zerotensor();
}

// Shaders see only plain tensors, and inputs that no output can change under them.
std::vector<at::Tensor> plain_tensors(std::vector<at::Tensor> tensors, size_t outputs) {
  for (size_t k = 0; k < tensors.size(); ++k) {
    at::Tensor& tensor = tensors[k];
    const auto overlaps = [&](const at::Tensor& output) {
      return at::get_overlap_status(tensor, output) != at::MemOverlapStatus::No;
    };
    if (tensor.numel() == 0) {
      tensor = at::empty({1}, tensor.options());  // A slot needs memory, even if none is touched.
    } else if (!is_plain(tensor) ||
               (k >= outputs && std::any_of(tensors.data(), tensors.data() + outputs, overlaps))) {
      tensor = at::empty(tensor.sizes(), tensor.options()).copy_(tensor);
    }
  }
  return tensors;
}

}  // namespace

UserKernel::UserKernel(std::string source, std::string name, std::vector<Parameter> parameters)
    : source_(std::move(source)), name_(std::move(name)), parameters_(std::move(parameters)) {
  std::vector<size_t> inputs;
  for (size_t p = 0; p < parameters_.size(); ++p) {
    const std::string& type = parameters_[p].type;
    (type == "Output" ? tensors_ : type == "Input" ? inputs : scalars_).push_back(p);
  }
  outputs_ = tensors_.size();
  tensors_.insert(tensors_.end(), inputs.begin(), inputs.end());
  if (outputs_ == 0 || tensors_.size() > kMaxTensors) {
    throw vulkan::CompileError(
        str("A kernel takes at least one Output, and at most ", kMaxTensors, " tensors."));
  }

  std::exception_ptr first_error;
  for (const ScalarType dtype : {at::kFloat, at::kLong, at::kInt, at::kUInt64, at::kDouble,
                                 at::kComplexFloat, at::kComplexDouble}) {
    Form form{.group_size = 64, .compute = dtype};
    form.tensors.assign(tensors_.size(), {dtype, 1});
    try {
      vulkan::Pipeline::check(shader_for(form, false));
      return;
    } catch (const vulkan::CompileError&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  std::rethrow_exception(first_error);
}

std::string UserKernel::cite(size_t parameter) const {
  return str(name_, "(): argument '", parameters_[parameter].name, "'");
}

vulkan::Shader UserKernel::shader_for(const Form& form, bool refine_division) const {
  std::vector<std::string> passed(parameters_.size());
  std::vector<size_t> shapes;
  std::vector<int64_t> ranks;
  std::string loads;
  std::string stores;
  size_t words = 0;
  for (size_t slot = 0; slot < tensors_.size(); ++slot) {
    const auto [dtype, rank] = form.tensors[slot];
    const size_t size = c10::elementSize(dtype);
    const std::string where = str(size, ", ", slot, ", at * ", size);
    const std::string raw =
        str("RAW_", size, slot < outputs_ ? "(OUTPUT" : "(INPUT", "_WORD(", where, "))");
    loads += str("case ", slot, ": return CONVERT(", decode(dtype, raw), "); ");
    if (slot < outputs_) {
      stores += str("case ", slot, ": STORE_RAW(", where, ", ",
                    encode(dtype, convert(dtype, "value")), "); break; ");
    }
    passed[tensors_[slot]] = str(parameters_[tensors_[slot]].type, "(", slot, ")");
    shapes.push_back(words);
    ranks.push_back(rank);
    words += 1 + rank;
  }
  for (const size_t p : scalars_) {
    const ScalarType dtype = scalar_dtype(parameters_[p].type, form.compute);
    std::vector<std::string> raw(4, "0");
    for (size_t w = 0; w < words_of(dtype); ++w) raw[w] = str("argument_word(", words++, ")");
    passed[p] =
        str(parameters_[p].type, "(", decode(dtype, str("uvec4(", c10::Join(", ", raw), ")")), ")");
  }
  return {.name = str("user ", name_, " ", c10::getDtypeNames(form.compute).first),
          .source = type_definitions(form.compute, refine_division) +
                    define("TO_T(x)", convert(form.compute, "x")) +
                    define("GROUP_SIZE", form.group_size) + define("ARGUMENT_WORDS", words) +
                    define("TENSOR_SHAPES", c10::Join(", ", shapes)) +
                    define("TENSOR_RANKS", c10::Join(", ", ranks)) +
                    define("LOAD_CASES(CONVERT)", loads) + define("STORE_CASES", stores) +
                    define("KERNEL_CALL", name_, "(", c10::Join(", ", passed), ")") +
                    include("user.comp"),
          .generated = {{"shader.glsl", source_}},
          .outputs = static_cast<uint32_t>(outputs_),
          .inputs = static_cast<uint32_t>(tensors_.size() - outputs_),
          .argument_bytes = static_cast<uint32_t>(4 * (1 + words)),
          .on_fault = [name = name_](uint32_t code) { raise_fault(code, name); }};
}

const vulkan::Pipeline& UserKernel::pipeline_for(const Form& form) {
  const std::scoped_lock lock(mutex_);
  const vulkan::Pipeline*& pipeline = pipelines_[form];
  if (pipeline == nullptr) {
    vulkan::Device& device = vulkan::Device::get(form.device);
    pipeline =
        new vulkan::Pipeline(device, shader_for(form, tuning_of(device).refine_division != 0));
  }
  return *pipeline;
}

std::vector<at::Tensor> UserKernel::checked_tensors(
    const std::vector<c10::IValue>& arguments) const {
  std::vector<at::Tensor> tensors;
  for (const size_t p : tensors_) {
    TORCH_CHECK_TYPE(arguments[p].isTensor(), cite(p), " must be a tensor");
    const at::Tensor& tensor = arguments[p].toTensor();
    const c10::Device device = (tensors.empty() ? tensor : tensors.front()).device();
    TORCH_CHECK(tensor.is_privateuseone() && tensor.device() == device, cite(p), " is on ",
                tensor.device(), ", and all tensors must be on one ",
                c10::get_privateuse1_backend(), " device");
    TORCH_CHECK(tensor.layout() == at::kStrided && !tensor.is_nested() && tensor.has_storage() &&
                    !tensor.key_set().has(c10::DispatchKey::Python),
                cite(p), " must be an ordinary strided tensor");
    const uint64_t max_range = runtime::device_at(device.index()).capabilities().max_range;
    TORCH_CHECK(tensor.nbytes() <= max_range, cite(p), " has ", tensor.nbytes(),
                " bytes, and a shader can reach ", max_range, " on this device. Pass it in parts.");
    if (tensors.size() < outputs_) {
      TORCH_CHECK(!tensor.requires_grad() || !c10::GradMode::is_enabled(), cite(p),
                  " requires grad, and autograd cannot follow a shader's writes");
      at::assert_no_internal_overlap(tensor);
      for (const at::Tensor& other : tensors) at::assert_no_overlap(tensor, other);
    }
    tensors.push_back(tensor);
  }
  return tensors;
}

std::vector<uint32_t> UserKernel::pack(const std::vector<c10::IValue>& arguments, const Form& form,
                                       int64_t threads) const {
  std::vector<uint32_t> words{static_cast<uint32_t>(threads)};
  for (const size_t p : tensors_) {
    const at::Tensor& tensor = arguments[p].toTensor();
    words.push_back(tensor.numel());
    words.insert(words.end(), tensor.sizes().begin(), tensor.sizes().end());
  }
  for (const size_t p : scalars_) {
    const ScalarType dtype = scalar_dtype(parameters_[p].type, form.compute);
    TORCH_CHECK_TYPE(arguments[p].isScalar(), cite(p), " must be a number");
    const c10::Scalar value = arguments[p].toScalar();
    TORCH_CHECK_TYPE(c10::canCast(value.type(), dtype), cite(p), " must fit ",
                     c10::getDtypeNames(dtype).first, ", and is ", value);
    const auto bytes = constant(value, dtype).bytes;
    words.insert(words.end(), bytes.begin(), bytes.begin() + words_of(dtype));
  }
  return words;
}

void UserKernel::run(const std::vector<c10::IValue>& arguments, std::optional<int64_t> threads,
                     int64_t group_size, std::optional<ScalarType> dtype) {
  TORCH_CHECK_TYPE(arguments.size() == parameters_.size(), name_, "() takes ", parameters_.size(),
                   " arguments, but got ", arguments.size());
  RECORD_FUNCTION(name_, arguments);
  const std::vector<at::Tensor> tensors = checked_tensors(arguments);
  vulkan::Device& device = runtime::device_at(tensors.front().device().index());
  const vulkan::Capabilities& has = device.capabilities();
  const int64_t count = threads.value_or(tensors.front().numel());
  TORCH_CHECK_VALUE(count >= 0 && count <= INT32_MAX, "threads must be from 0 to ", INT32_MAX);
  TORCH_CHECK_VALUE(group_size >= 1 && group_size <= has.max_workgroup,
                    "group_size must be from 1 to ", has.max_workgroup, " on this device");

  Form form{device.index(), group_size, dtype ? value_dtype(*dtype) : promoted_dtype(tensors)};
  TORCH_CHECK(has.float64 || c10::toRealValueType(form.compute) != at::kDouble,
              "This device has no float64 arithmetic. Pass a narrower dtype= to ", name_, "().");
  for (const at::Tensor& tensor : tensors)
    form.tensors.emplace_back(tensor.scalar_type(), tensor.dim());
  const std::vector<uint32_t> words = pack(arguments, form, count);
  const vulkan::Pipeline& pipeline = pipeline_for(form);
  TORCH_CHECK_VALUE(!pipeline.has_barrier || count % group_size == 0, name_,
                    "() calls barrier(), so threads (", count,
                    ") must be a multiple of group_size (", group_size, ")");
  if (count == 0) return;

  const c10::NoGradGuard no_grad;
  const std::vector<at::Tensor> plain = plain_tensors(tensors, outputs_);
  std::vector<vulkan::Slot> slots;
  uint64_t bytes = 0;
  for (const at::Tensor& tensor : plain) {
    const bool written = slots.size() < outputs_;
    if (written) tensor.unsafeGetTensorImpl()->bump_version();
    const vulkan::Address origin =
        runtime::address_of(written ? tensor.mutable_data_ptr() : tensor.const_data_ptr());
    TORCH_CHECK(origin % tensor.element_size() == 0, cite(tensors_[slots.size()]),
                " must start at a multiple of its element size");
    slots.push_back({{origin, origin + tensor.nbytes()}, origin});
    bytes += tensor.nbytes();
  }
  device.stream().launch(
      {pipeline, slots, words, static_cast<uint32_t>(at::ceil_div(count, group_size)), bytes});
  for (size_t k = 0; k < outputs_; ++k) {
    if (tensors[k].numel() > 0 && !plain[k].is_same(tensors[k])) tensors[k].copy_(plain[k]);
  }
}

}  // namespace torch_ext::kernels
