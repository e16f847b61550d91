#include "csrc/kernels/fault_messages.h"

#include <mutex>
#include <unordered_map>
#include <vector>

namespace torch_ext::kernels {
namespace {

constexpr uint32_t kFirstCode = 256;  // Above every Fault.

// A message lives as long as the process, since any batch may still report its code.
struct Messages {
  std::mutex mutex;
  std::unordered_map<std::string, uint32_t> codes;
  std::vector<std::string> texts;
};

Messages& messages() {
  static auto* all = new Messages;
  return *all;
}

}  // namespace

uint32_t fault_with_message(const std::string& message) {
  Messages& all = messages();
  const std::scoped_lock lock(all.mutex);
  const auto [entry, is_new] = all.codes.try_emplace(message, kFirstCode + all.texts.size());
  if (is_new) all.texts.push_back(message);
  return entry->second;
}

std::optional<std::string> message_of_fault(uint32_t code) {
  if (code < kFirstCode) return std::nullopt;
  Messages& all = messages();
  const std::scoped_lock lock(all.mutex);
  return all.texts.at(code - kFirstCode);
}

}  // namespace torch_ext::kernels
