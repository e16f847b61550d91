// Tells tools what each command is for and how long it took. It costs one flag test when none asks.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace torch_ext::vulkan {

struct Capabilities;

// A named range of the host's work. Commands that share the object share the range.
struct Label {
  std::string text;
};

// What the thread that records a command is doing.
struct Cause {
  std::vector<std::shared_ptr<const Label>> labels;  // Outermost first.
  uint64_t tag = 0;
};

// The layer above supplies the causes. Call it before any tool starts.
void set_cause_source(Cause (*source)());
Cause current_cause();

enum class Work : uint8_t { Dispatch, Upload, Download, Copy };

// One finished command.
struct Span {
  Work work;
  std::string name;
  Cause cause;
  int device;
  int stream;
  uint64_t bytes;
  int64_t submitted;  // On the host's clock, like start and end once the timeline has stopped.
  int64_t start;
  int64_t end;
  bool in_ticks;  // Start and end are still the device's timestamps.
};

// A shader has a name of its own. This one is for the other kinds of work.
const char* name_of(Work work);

// Nanoseconds since the epoch.
int64_t host_time();

void require_timestamps(const Capabilities& has);

// From one reading of a device's clock to another, which may be the earlier one.
double nanoseconds_between(const Capabilities& has, uint64_t from, uint64_t to);

// The captures and timelines in progress.
inline std::atomic<int> active_tools = 0;

inline bool is_traced() {
  return active_tools.load(std::memory_order_relaxed) != 0;
}

// Times every command of every device from construction to stop(). Several may run at once.
class Timeline {
 public:
  Timeline();
  ~Timeline();
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;

  // Waits for the devices.
  std::vector<Span> stop();

  static bool any();
  // Hands the span to every running timeline.
  static void add(const Span& span);

 private:
  void leave();

  std::vector<Span> spans_;
};

}  // namespace torch_ext::vulkan
