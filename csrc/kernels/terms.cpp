#include "csrc/kernels/terms.h"

#include <numeric>

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/order.h"
#include "csrc/kernels/tuning.h"

namespace torch_ext::kernels {
namespace {

constexpr int64_t kMaxPacket = 16;

class Broadcast {
 public:
  Broadcast(Terms outputs, Terms inputs, Terms side = {})
      : device_(outputs.front().tensor.device()) {
    for (const Term& term : outputs) add(term, Role::Data, /*written=*/true);
    loop.outputs = static_cast<int>(loop.operands.size());
    for (const Term& term : inputs) add(term, term.name != nullptr ? Role::Own : Role::Data);
    for (const Term& term : side) add(term, Role::Side);
    for (Operand& operand : loop.operands) {
      if (operand.source != Source::Constant) operand.strides.resize(loop.rank(), 0);
    }
  }

  Loop loop{nullptr, {1}, {}};
  decltype(Kernel::options) names{};
  c10::SmallVector<uint32_t, 2 * kMaxOperands> lines;  // The step and the length of each name.

 private:
  void add(const Term& term, Role role, bool written = false) {
    if (term.operand) return join(*term.operand, term.sizes, role);
    if (term.name != nullptr && !term.tensor.defined()) return;
    check_same_device(device_, term.tensor.device());
    Loop own = loop_of({term.tensor}, written ? 1 : 0);
    loop.device = own.device;
    own.operands[0].seen_as = term.seen_as.value_or(term.tensor.scalar_type());
    if (term.name != nullptr) take_line(term, own);
    join(std::move(own.operands[0]), own.sizes, role);
  }

  void take_line(const Term& term, Loop& own) {
    const size_t number = loop.operands.size();
    TORCH_INTERNAL_ASSERT(lines.size() == 2 * number, "Named terms come first");
    names.at(number) = {term.name, static_cast<int64_t>(number)};
    if (!term.line_dim) return lines.append({0, 1});
    const int64_t d = own.rank() - 1 - c10::maybe_wrap_dim(*term.line_dim, own.rank());
    Operand& operand = own.operands[0];
    const int64_t length = own.sizes[d];
    const int64_t step = length > 1 ? operand.strides[d] : 0;
    lines.append({static_cast<uint32_t>(step), static_cast<uint32_t>(length)});
    own.sizes.erase(own.sizes.begin() + d);
    operand.strides.erase(operand.strides.begin() + d);
    operand.reach = (length - 1) * step;
    if (length > 0) return;
    // An empty line has no memory to bind, and nothing reads its stand-in.
    operand =
        temporary(own, operand.dtype, [](int /*dim*/) { return false; }, memory_.emplace_back());
  }

  void join(Operand operand, c10::IntArrayRef sizes, Role role) {
    if (sizes.size() > loop.sizes.size()) loop.sizes.resize(sizes.size(), 1);
    for (size_t d = 0; d < sizes.size(); ++d) {
      if (sizes[d] == 1) {
        operand.strides[d] = 0;
        continue;
      }
      TORCH_CHECK(loop.sizes[d] == 1 || loop.sizes[d] == sizes[d], "The size of one tensor (",
                  loop.sizes[d], ") must match the size of another (", sizes[d],
                  ") at non-singleton dimension ", -1 - static_cast<int64_t>(d));
      loop.sizes[d] = sizes[d];
    }
    operand.role = role;
    loop.operands.push_back(std::move(operand));
  }

  c10::Device device_;
  std::vector<c10::DataPtr> memory_;
};

// Every step along a line must keep the packet's words aligned.
int64_t packet_of(const Broadcast& all) {
  constexpr int64_t kWidestWord = 16;
  const Loop& loop = all.loop;
  const int64_t wanted = tuning_of(*loop.device).packet_bytes / loop.operands[0].size();
  int64_t packet = std::gcd(loop.sizes[0], std::clamp<int64_t>(wanted, 1, kMaxPacket));
  for (size_t k = 0; 2 * k < all.lines.size(); ++k) {
    const Operand& operand = loop.operands[k];
    if (operand.strides[0] == 0) continue;
    if (operand.strides[0] != operand.size()) return 1;
    while (all.lines[2 * k] % std::min(packet * operand.size(), kWidestWord) != 0) packet /= 2;
  }
  return packet;
}

}  // namespace

Term position(int64_t size, int64_t dim) {
  Term term(Operand{.source = Source::Index,
                    .dtype = at::kInt,
                    .seen_as = at::kInt,
                    .strides = c10::DimVector(-dim, 1)});
  term.sizes.assign(-dim, 1);
  term.sizes.back() = size;
  return term;
}

Term element(const char* name, at::Tensor tensor) {
  Term term(std::move(tensor));
  term.name = name;
  return term;
}

Term line(const char* name, at::Tensor tensor, int64_t dim) {
  Term term = element(name, std::move(tensor));
  term.line_dim = dim;
  return term;
}

void evaluate(const Function& function, ScalarType compute, Terms outputs, Terms inputs) {
  Loop loop = Broadcast(outputs, inputs).loop;
  sort_and_merge(loop, 0, loop.rank(), 0);
  elementwise(function, compute, std::move(loop));
}

void fold(const Fold& fold, Terms outputs, Terms data, Terms side) {
  Loop loop = Broadcast(outputs, data, side).loop;
  for (int d = 0; d < loop.rank(); ++d) {
    if (loop.operands[0].strides[d] == 0) move_dim(loop, d, loop.inner++);
  }
  if (loop.inner == 0) loop.insert_dim(loop.inner++, 1);
  sort_and_merge(loop, loop.inner, loop.rank(), 0);
  loop.inner = sort_and_merge(loop, 0, loop.inner, loop.outputs);
  reduce(fold, std::move(loop));
}

void visit(const Function& function, ScalarType compute, Terms outputs, Terms inputs,
           Packets packets) {
  Broadcast all(outputs, inputs);
  Loop& loop = all.loop;
  if (loop.numel() == 0) return;
  all.names.back() = {"NAMED", std::ssize(all.lines) / 2};
  const auto run = [&](Loop part) {
    sort_and_merge(part, 0, part.rank(), 0);
    launch({"lines", function, compute, all.names, {all.lines.data(), all.lines.size()}}, part);
  };
  if (packets == Packets::AlongLastDim) {
    // Elements that cannot move as words still share the walk along their lines.
    constexpr int64_t kSpread = 8;
    const int64_t packet = packet_of(all);
    const bool spreads = packet == 1 && loop.sizes[0] >= 2 * kSpread &&
                         loop.numel() >= tuning_of(*loop.device).packet_threshold;
    const Loop rest = loop.take_packets(0, spreads ? kSpread : packet, spreads);
    if (rest.numel() > 0) run(rest);
  }
  run(std::move(loop));
}

}  // namespace torch_ext::kernels
