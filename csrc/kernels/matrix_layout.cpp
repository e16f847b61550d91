#include "csrc/kernels/matrix_layout.h"

#include <map>
#include <mutex>

#include "csrc/kernels/launch.h"
#include "csrc/runtime/allocator.h"
#include "csrc/runtime/device.h"
#include "csrc/vulkan/stream.h"
#include "csrc/vulkan/transfer.h"

namespace torch_ext::kernels {
namespace {

std::vector<int32_t> reported_positions(vulkan::Device& device, int64_t cooperative) {
  const auto& has = device.capabilities();
  std::vector<int32_t> positions(size_t{2} * has.matrix_shape.m * has.matrix_shape.n);
  const auto bytes = static_cast<int64_t>(positions.size() * sizeof(int32_t));
  const c10::DataPtr memory = runtime::allocate(device, bytes);
  const vulkan::Address address = runtime::address_of(memory.get());
  Operand report{Source::Memory, at::kInt, at::kInt, Role::Own, static_cast<int64_t>(address)};
  report.reach = bytes - report.size();
  launch_items({.engine = "matrix_layout",
                .function = {"move", "positions"},
                .compute = at::kInt,
                .options = {{{"COOPERATIVE", cooperative}}},
                .workgroup = static_cast<int>(has.subgroup_size)},
               device, 1, report);
  vulkan::download(device, positions.data(), address, bytes);
  return positions;
}

std::optional<MatrixLayout> find_layout(vulkan::Device& device, int64_t cooperative) {
  const auto [m, n, k] = device.capabilities().matrix_shape;
  const int64_t lanes = device.capabilities().subgroup_size;
  const std::vector<int32_t> positions = reported_positions(device, cooperative);
  const int64_t held = int64_t{m} * n / lanes;
  const auto fits = [&, m = m, n = n](int64_t team, int64_t run) {
    const int64_t rows = m * team / lanes;
    for (int64_t at = 0; at < std::ssize(positions); ++at) {
      const int64_t lane = at / held % lanes, i = at % held;
      const int64_t row = i / run % rows * (lanes / team) + lane / team;
      const int64_t column = (i / run / rows * team + lane % team) * run + i % run;
      if (positions[at] != row * n + column) return false;
    }
    return true;
  };
  for (int64_t team = std::max<int64_t>(lanes / m, 1); team <= lanes; team *= 2) {
    for (int64_t run = 1; team * run <= n; run *= 2) {
      if (fits(team, run)) return {{team, run}};
    }
  }
  return {};
}

}  // namespace

std::optional<MatrixLayout> matrix_layout(vulkan::Device& device, int64_t cooperative) {
  if (!device.capabilities().matrix_layout) return {};
  static std::mutex mutex;
  static auto& known = *new std::map<std::pair<int, int64_t>, std::optional<MatrixLayout>>;
  const std::pair key{device.index(), cooperative};
  std::unique_lock lock(mutex);
  if (const auto found = known.find(key); found != known.end()) return found->second;
  lock.unlock();  // A wait may hand Python's lock to another thread that comes here.
  if (device.stream().recording()) return {};
  const auto layout = find_layout(device, cooperative);
  lock.lock();
  return known[key] = layout;
}

}  // namespace torch_ext::kernels
