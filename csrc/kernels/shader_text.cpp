#include "csrc/kernels/shader_text.h"

#include "csrc/kernels/faults.h"

namespace torch_ext::kernels {
namespace {

using c10::str;

std::string define_number(const std::string& name, int64_t value) {
  return define(name, std::to_string(value));
}

bool in_memory(const OperandForm& form) {
  return form.access != Access::Index && form.access != Access::Constant;
}

// Writes "operands.glsl", which shaders/lib/loop.glsl describes.
class OperandWriter {
 public:
  explicit OperandWriter(const Variant& variant) : variant_(variant) {
    for (int k = 0; k < variant.operand_count; ++k) slots += in_memory(variant.operands[k]) ? 1 : 0;
    for (int k = 0; k < variant.operand_count; ++k) write_operand(k);
    write_lists();
  }

  std::string text;
  int slots = 0;
  int indices = 0;
  int constant_words = 0;

 private:
  struct List {
    std::string moves;
    std::vector<std::string> values;
  };

  std::string take_constant(ScalarType dtype) {
    std::vector<std::string> words(4, "0");
    for (size_t w = 0; w * 4 < c10::elementSize(dtype); ++w) {
      words[w] = str("args.constants[", constant_words++, "]");
    }
    return decode(dtype, str("uvec4(", c10::Join(", ", words), ")"));
  }

  void write_memory(int k, const OperandForm& form, int count) {
    const bool is_output = k < variant_.outputs;
    const auto size = static_cast<int>(c10::elementSize(form.dtype));
    const bool packed = form.access == Access::Packed || form.access == Access::Reversed;
    const bool in_lockstep = !is_output && variant_.lockstep != 0 && form.role == Role::Data;
    const bool casts = form.dtype != form.seen_as;
    const std::string loaded = decode(form.dtype, "x");
    const std::string stored = casts ? convert(form.dtype, narrow(form.seen_as, "x")) : "x";
    text += define_number("SLOT", next_slot_) + define_number("IS_OUTPUT", is_output) +
            define_number("IN_LOCKSTEP", in_lockstep) + define("VALUES", "value_", k) +
            define_number("COUNT", count) + define_number("SIZE", size) +
            define_number("WORD",
                          packed ? std::clamp(in_lockstep ? 8 : 16, size, count * size) : size) +
            define_number("ACCESS", static_cast<int>(form.access)) +
            define("CODEC(x)", is_output ? encode(form.dtype, stored)
                               : casts   ? narrow(form.seen_as, loaded)
                                         : loaded) +
            define("MOVE", "move_", k) + include("lib/operand.glsl");
  }

  void write_index(int k, const OperandForm& form, int walked) {
    text += str("void move_", k, "(int offset) {\n  value_", k, "[0] = ", take_constant(form.dtype),
                " + offset;\n");
    for (int i = 1; i < variant_.packet; ++i) {
      text += str("  value_", k, "[", i, "] = value_", k, "[0] + ", i, " * args.packet_strides[",
                  walked, "];\n");
    }
    text += "}\n";
  }

  void write_operand(int k) {
    const OperandForm& form = variant_.operands[k];
    const bool is_output = k < variant_.outputs;
    // The function stores to a side output by itself.
    const bool is_result = is_output && form.role != Role::Side;
    List& list = is_result ? outputs_ : inputs_[static_cast<size_t>(form.role)];
    text += define(str("TYPE_", k), glsl_type(form.seen_as));
    if (form.access == Access::Constant) {
      list.values.push_back(take_constant(form.dtype));
      return;
    }
    const int count = is_output ? variant_.output_packet : variant_.packet;
    text += str("TYPE_", k, " value_", k, "[", count, "];\n");
    // The walked operands are those in memory, then the indices.
    const int walked = in_memory(form) ? next_slot_ : slots + indices++;
    if (in_memory(form)) {
      write_memory(k, form, count);
      ++next_slot_;
    } else {
      write_index(k, form, walked);
    }
    list.moves += str("move_", k, "(offsets[", walked, "]); ");
    list.values.push_back(str("value_", k, "[i]"));
  }

  void write_lists() {
    const std::array roles{"DATA", "SIDE", "OWN"};
    for (size_t r = 0; r < roles.size(); ++r) {
      text += define(str("LOAD_", roles[r], "(offsets)"), "{ ", inputs_[r].moves, "}");
      text += define(str(roles[r], "_INPUTS(i)"), c10::Join(", ", inputs_[r].values));
    }
    std::string further;
    std::string spread;
    for (size_t k = 0; k < outputs_.values.size(); ++k) {
      if (k > 0) further += ", " + outputs_.values[k];
      spread += str(outputs_.values[k], " = array[", k, "]; ");
    }
    text += define("SET_OUTPUTS(i, function, inputs)", "value_0[i] = ",
                   convert(variant_.operands[0].seen_as, str("function(inputs", further, ")")));
    text += define("SPREAD_OUTPUTS(i, array)", "{ ", spread, "}");
    text += define("STORE_OUTPUTS(offsets)", "{ ", outputs_.moves, "}");
  }

  const Variant& variant_;
  int next_slot_ = 0;
  List outputs_;
  std::array<List, 3> inputs_;
};

}  // namespace

std::string type_definitions(ScalarType compute, bool refine_division) {
  const ScalarType value = value_dtype(compute);
  const auto bits = static_cast<int64_t>(8 * c10::elementSize(c10::toRealValueType(value)));
  return define("T", glsl_type(compute)) + define("UNSIGNED_T", bits == 64 ? "uint64_t" : "uint") +
         define_number("IS_INTEGER", c10::isIntegralType(value, false)) +
         define_number("IS_COMPLEX", c10::isComplexType(value)) + define_number("REAL_BITS", bits) +
         define_number("IS_HALF", compute == at::kHalf || compute == at::kBFloat16) +
         define("DECODE_T(raw)", decode(compute, "raw")) +
         define("ENCODE_T(x)", encode(compute, "x")) +
         define("ROUND_TO_DTYPE(x)", narrow(compute, "x")) +
         define_number("REFINE_DIVISION", refine_division) +
         // NaN, or the largest value, depending on PyTorch's version.
         define_number("E4M3FN_OVERFLOW", c10::Float8_e4m3fn(1e9F).x);
}

vulkan::Shader shader_for(const Variant& variant, const vulkan::Capabilities& has) {
  const Function& function = variant.function;
  if (c10::toRealValueType(variant.compute) == at::kDouble && !has.float64 &&
      (function.traits & Function::kMovesOnly) == 0) {
    throw NeedsFloat64();
  }
  const OperandWriter operands(variant);
  std::string source =
      type_definitions(variant.compute, variant.refine_division != 0) +
      define(str("OP_", function.name)) + define_number("WORKGROUP", variant.workgroup) +
      define_number("LOCKSTEP", variant.lockstep) + define_number("PACKET", variant.packet) +
      define_number("INNER_RANK", variant.inner_rank) + define_number("RANK", variant.rank) +
      define_number("WALKED", operands.slots + operands.indices) +
      define_number("CONSTANT_WORDS", operands.constant_words);
  if (variant.parts > 0) {
    source += define("Part", glsl_type(variant.part)) + define_number("PARTS", variant.parts) +
              define_number("PART_BITS", static_cast<int64_t>(8 * c10::elementSize(variant.part)));
  }
  for (const Option& option : variant.options) {
    if (option.name != nullptr) source += define_number(option.name, option.value);
  }

  vulkan::Shader shader{
      .name = str(variant.engine, " ", function.name, " ",
                  c10::getDtypeNames(variant.compute).first, " x", int{variant.packet}),
      .source = source + include(str(variant.engine, ".comp")),
      .generated = {{"operands.glsl", operands.text},
                    {"function.glsl", include(str("ops/", function.file, ".glsl"))}},
      .outputs = variant.outputs,
      .inputs = static_cast<uint32_t>(operands.slots - variant.outputs),
      .argument_bytes = variant.argument_bytes,
      .whole_subgroups = variant.workgroup % has.subgroup_size == 0};
  const uint64_t faults =
      Function::kFaults |
      (c10::isIntegralType(variant.compute, true) ? Function::kIntegerFaults : Function::kFaults);
  if ((function.traits & faults) != 0) {
    shader.on_fault = [name = function.name](uint32_t code) { raise_fault(code, name); };
  }
  return shader;
}

}  // namespace torch_ext::kernels
