#include "csrc/kernels/tuning.h"

#include <c10/util/Exception.h>

#include <array>
#include <bit>
#include <map>

#include "csrc/vulkan/environment.h"

namespace torch_ext::kernels {
namespace {

// Lavapipe gathers lane by lane and emulates barriers, so it wants long packets and no teams.
constexpr Tuning kSoftware{.workgroup = 256,
                           .packet_bytes = 64,
                           .packet_threshold = 4096,
                           .transposed_bytes = 64,
                           .spread = 1,
                           .lockstep_threshold = 1 << 17,
                           .lockstep_run = 128,
                           .ordered_columns = 8,
                           .ordered_steps = INT64_MAX,
                           .team = 1,
                           .team_run = 32,
                           .split_run = 16,
                           .max_run = 64,
                           .invocations = 512,
                           .scan_run = 1024,
                           .scan_packet_bytes = 64,
                           .piecewise_threshold = 1 << 16,
                           .sort_run = 128,
                           .merge_run = 512,
                           .fft_radix = 32,
                           .refine_division = 0};

// A GPU wants neighbouring invocations on neighbouring 16-byte words.
constexpr Tuning kGpu{.workgroup = 256,
                      .packet_bytes = 16,
                      .packet_threshold = 4096,
                      .transposed_bytes = 64,
                      .spread = 4,
                      .lockstep_threshold = INT64_MAX,
                      .lockstep_run = 1,
                      .ordered_columns = 1 << 18,
                      .ordered_steps = 256,
                      .team = 256,
                      .team_run = 4,
                      .split_run = 32,
                      .max_run = 1024,
                      .invocations = 262144,
                      .scan_run = 1024,
                      .scan_packet_bytes = 32,
                      .piecewise_threshold = 1 << 24,
                      .sort_run = 64,
                      .merge_run = 8,
                      .fft_radix = 16,
                      .refine_division = 1};

using Table = std::array<Tuning, 2>;

Table table_with(const std::vector<std::string>& settings) {
  static const std::map<std::string, int64_t Tuning::*> fields{
      {"workgroup", &Tuning::workgroup},
      {"packet_bytes", &Tuning::packet_bytes},
      {"packet_threshold", &Tuning::packet_threshold},
      {"transposed_bytes", &Tuning::transposed_bytes},
      {"spread", &Tuning::spread},
      {"lockstep_threshold", &Tuning::lockstep_threshold},
      {"lockstep_run", &Tuning::lockstep_run},
      {"sort_run", &Tuning::sort_run},
      {"merge_run", &Tuning::merge_run},
      {"ordered_columns", &Tuning::ordered_columns},
      {"ordered_steps", &Tuning::ordered_steps},
      {"team", &Tuning::team},
      {"team_run", &Tuning::team_run},
      {"split_run", &Tuning::split_run},
      {"max_run", &Tuning::max_run},
      {"invocations", &Tuning::invocations},
      {"fft_radix", &Tuning::fft_radix},
      {"scan_run", &Tuning::scan_run},
      {"scan_packet_bytes", &Tuning::scan_packet_bytes},
      {"piecewise_threshold", &Tuning::piecewise_threshold}};
  Table table{kGpu, kSoftware};
  for (const std::string& setting : settings) {
    if (setting == "class=gpu" || setting == "class=software") {
      table.fill(setting == "class=gpu" ? kGpu : kSoftware);
      continue;
    }
    const size_t equals = setting.find('=');
    const auto field = fields.find(setting.substr(0, equals));
    TORCH_CHECK_VALUE(field != fields.end(), "Unknown tuning setting '", setting, "'");
    const uint64_t value = vulkan::parse_count(setting.substr(equals + 1), field->first);
    TORCH_CHECK_VALUE(std::has_single_bit(value), field->first, " must be a power of two");
    for (Tuning& row : table) row.*field->second = static_cast<int64_t>(value);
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
