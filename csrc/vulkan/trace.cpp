#include "csrc/vulkan/trace.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <mutex>
#include <optional>
#include <stdexcept>

#include "csrc/vulkan/device.h"

namespace torch_ext::vulkan {
namespace {

Cause (*cause_source)() = nullptr;

std::mutex timelines_mutex;
auto& timelines = *new std::vector<Timeline*>;

// Moves one device's spans to the host's clock. No command starts before it is submitted, and the
// one that came closest to that fixes the distance between the clocks.
void convert_ticks(std::vector<Span>& spans, const Device& device) {
  const Capabilities& has = device.capabilities();
  std::vector<Span*> own;
  for (Span& span : spans) {
    if (span.in_ticks && span.device == device.index()) own.push_back(&span);
  }
  if (own.empty()) return;
  require_timestamps(has);
  const auto nanoseconds = [&, first = own.front()->start](int64_t ticks) {
    return std::llround(nanoseconds_between(has, first, ticks));
  };
  int64_t offset = 0;
  for (const Span* span : own) {
    offset = std::max<int64_t>(offset, span->submitted - nanoseconds(span->start));
  }
  for (Span* span : own) {
    span->start = offset + nanoseconds(span->start);
    span->end = offset + nanoseconds(span->end);
    span->in_ticks = false;
  }
}

}  // namespace

void set_cause_source(Cause (*source)()) {
  cause_source = source;
}

Cause current_cause() {
  return cause_source();
}

const char* name_of(Work work) {
  return work == Work::Upload ? "upload" : work == Work::Download ? "download" : "copy";
}

int64_t host_time() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void require_timestamps(const Capabilities& has) {
  if (has.timestamp_bits == 0) throw std::runtime_error(has.name + " has no timestamp queries.");
}

double nanoseconds_between(const Capabilities& has, uint64_t from, uint64_t to) {
  // A counter with few bits may wrap.
  const uint32_t unused = 64 - has.timestamp_bits;
  const int64_t ticks = static_cast<int64_t>((to - from) << unused) >> unused;
  return static_cast<double>(ticks) * has.timestamp_nanoseconds;
}

Timeline::Timeline() {
  Device::finish_all();
  const std::scoped_lock lock(timelines_mutex);
  timelines.push_back(this);
  ++active_tools;
}

Timeline::~Timeline() {
  leave();
}

void Timeline::leave() {
  const std::scoped_lock lock(timelines_mutex);
  active_tools -= static_cast<int>(std::erase(timelines, this));
}

std::vector<Span> Timeline::stop() {
  Device::finish_all();
  leave();
  for (int index = 0; index < kMaxDevices; ++index) {
    if (Device::is_open(index)) convert_ticks(spans_, Device::get(index));
  }
  std::ranges::stable_sort(spans_, {}, &Span::start);
  return std::move(spans_);
}

bool Timeline::any() {
  const std::scoped_lock lock(timelines_mutex);
  return !timelines.empty();
}

void Timeline::add(const Span& span) {
  const std::scoped_lock lock(timelines_mutex);
  for (Timeline* timeline : timelines) timeline->spans_.push_back(span);
}

}  // namespace torch_ext::vulkan
