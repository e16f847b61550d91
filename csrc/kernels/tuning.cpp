#include "csrc/kernels/tuning.h"

#include <ATen/Version.h>
#include <c10/util/Exception.h>

#include <algorithm>
#include <array>
#include <bit>

#include "csrc/vulkan/environment.h"

namespace torch_ext::kernels {
namespace {

struct Field {
  const char* name;
  int64_t Tuning::* member;
  int64_t gpu;
  int64_t software;
};

#define FIELD(name, gpu, software)      \
  Field {                               \
    #name, &Tuning::name, gpu, software \
  }

// A GPU wants neighbouring invocations on neighbouring 16-byte words. Lavapipe gathers lane by lane
// and emulates barriers, so it wants long packets and no teams.
constexpr std::array kFields{
    FIELD(workgroup, 256, 256),
    FIELD(packet_bytes, 16, 64),
    FIELD(packet_threshold, 4096, 4096),
    FIELD(transposed_bytes, 64, 64),
    FIELD(spread, 4, 1),
    FIELD(lockstep_threshold, INT64_MAX, 1 << 17),
    FIELD(lockstep_run, 1, 128),
    FIELD(ordered_columns, 1 << 18, 8),
    FIELD(ordered_steps, 256, INT64_MAX),
    FIELD(team, 256, 1),
    FIELD(team_run, 4, 32),
    FIELD(team_neighbours, 8, 8),
    FIELD(reduce_loads, 4, 1),
    FIELD(split_run, 8, 16),
    FIELD(max_run, 1024, 64),
    FIELD(invocations, 262144, 512),
    FIELD(row_team, 512, 8),
    FIELD(row_run, 16, 16),
    FIELD(row_workgroup, 128, 32),
    FIELD(row_stretches, 8, 64),
    FIELD(scan_run, 1024, 1024),
    FIELD(scan_packet_bytes, 32, 64),
    FIELD(piecewise_threshold, 1 << 24, 1 << 16),
    FIELD(attention_lane_depth, 0, 512),
    FIELD(attention_subgroups, 4, 4),
    FIELD(attention_step, 64, 64),
    FIELD(attention_back_step, 32, 32),
    FIELD(attention_sums, 64, 64),
    FIELD(attention_groups, 256, 4),
    FIELD(attention_span, 128, 1024),
    FIELD(attention_stretch, 1 << 27, 1 << 22),
    FIELD(attention_launch, int64_t{1} << 34, int64_t{1} << 34),
    FIELD(sort_run, 64, 128),
    FIELD(merge_run, 8, 512),
    FIELD(fft_radix, 16, 32),
    FIELD(fft_team, 512, 1),
    FIELD(direct_rows, 8, 64),
    FIELD(direct_columns, 2, 2),
    FIELD(direct_step, 8, 8),
    FIELD(direct_fence, 0, 0),
    FIELD(direct_team, 64, 1),
    FIELD(staged_rows, 8, INT64_MAX),
    FIELD(staged_tile, 128, 64),
    FIELD(staged_depth, 64, 64),
    FIELD(staged_groups, 256, 4),
    FIELD(matrix_subgroups, 4, 4),
    FIELD(matrix_rows, 128, 64),
    FIELD(stages, 2, 2),
    FIELD(relayout_bytes, 2, 0),
    FIELD(product_band, 8, 4),
    FIELD(split_depth, 256, 4096),
    FIELD(max_steps, 4096, 4096),
    FIELD(refine_division, 1, 0),
};

Tuning row_of(int64_t Field::* column) {
  Tuning row{};
  for (const Field& field : kFields) row.*field.member = field.*column;
  // Lavapipe compiles for this processor, and AVX2 has half the registers of AVX-512.
  if (column == &Field::software && at::get_cpu_capability() == "AVX2") {
    row.direct_rows = 32;
    row.direct_fence = 2;
  }
  return row;
}

using Table = std::array<Tuning, 2>;

Table table_with(const std::vector<std::string>& settings) {
  Table table{row_of(&Field::gpu), row_of(&Field::software)};
  for (const std::string& setting : settings) {
    if (setting == "class=gpu" || setting == "class=software") {
      table.fill(row_of(setting == "class=gpu" ? &Field::gpu : &Field::software));
      continue;
    }
    const size_t equals = setting.find('=');
    const auto* field = std::ranges::find(kFields, setting.substr(0, equals), &Field::name);
    TORCH_CHECK_VALUE(field != kFields.end(), "Unknown tuning setting '", setting, "'");
    const uint64_t value = vulkan::parse_count(setting.substr(equals + 1), field->name);
    TORCH_CHECK_VALUE(std::has_single_bit(value), field->name, " must be a power of two");
    for (Tuning& row : table) row.*field->member = static_cast<int64_t>(value);
  }
  return table;
}

Table& table() {
  static Table current = table_with(vulkan::list_variable("TORCH_EXT_TUNING"));
  return current;
}

}  // namespace

const Tuning& tuning_of(const vulkan::Device& device) {
  return table()[device.capabilities().is_software() ? 1 : 0];
}

void tune(const std::vector<std::string>& settings) {
  auto all = vulkan::list_variable("TORCH_EXT_TUNING");
  all.insert(all.end(), settings.begin(), settings.end());
  table() = table_with(all);
}

}  // namespace torch_ext::kernels
