// Gives torch.profiler the device's times, as a child of its Kineto profiler.
#define KINETO_NAMESPACE libkineto
#define FMT_HEADER_ONLY
#include <kineto/libkineto.h>
#include <kineto/output_base.h>

#include <optional>

#include "csrc/runtime/scopes.h"

namespace torch_ext::runtime {
namespace {

using libkineto::ActivityType;
using Activities = std::set<ActivityType>;

// The trace shows one process for us, with a row for each stream of each device.
constexpr int kProcess = 0;
constexpr int kRowsPerDevice = 100;

class Session final : public libkineto::IActivityProfilerSession {
 public:
  void start() override { timeline_.emplace(); }

  void stop() override {
    if (timeline_) spans_ = timeline_->stop();
    timeline_.reset();
  }

  // Kineto names the operator that each thread is in. A command takes that name as its tag.
  void pushCorrelationId(uint64_t id) override { thread_tags().push_back(id); }
  void popCorrelationId() override {
    if (!thread_tags().empty()) thread_tags().pop_back();
  }

  void processTrace(libkineto::ActivityLogger& logger) override {
    processTrace(logger, [](int32_t /*id*/) { return nullptr; }, 0, 0);
  }

  void processTrace(libkineto::ActivityLogger& logger, libkineto::getLinkedActivityCallback linked,
                    int64_t /*start*/, int64_t /*end*/) override {
    for (const vulkan::Span& span : spans_) {
      const bool is_shader = span.work == vulkan::Work::Dispatch;
      buffer_->emplace_activity(
          buffer_->span, is_shader ? ActivityType::CONCURRENT_KERNEL : ActivityType::GPU_MEMCPY,
          span.name);
      libkineto::GenericTraceActivity& activity = *buffer_->activities.back();
      activity.startTime = span.start;
      activity.endTime = span.end;
      activity.id = static_cast<int32_t>(span.cause.tag);
      activity.device = kProcess;
      activity.resource = span.device * kRowsPerDevice + span.stream;
      activity.linked = linked(activity.id);
      activity.addMetadata("bytes", span.bytes);
      logger.handleActivity(activity);
    }
  }

  std::unique_ptr<libkineto::DeviceInfo> getDeviceInfo() override {
    return std::make_unique<libkineto::DeviceInfo>(
        libkineto::DeviceInfo{kProcess, libkineto::kExceedMaxPid, "torch_ext", "Vulkan"});
  }

  std::vector<libkineto::ResourceInfo> getResourceInfos() override { return {}; }
  std::vector<std::string> errors() override { return {}; }

  // Kineto keeps pointers to the activities, and this keeps them alive.
  std::unique_ptr<libkineto::CpuTraceBuffer> getTraceBuffer() override {
    return std::move(buffer_);
  }

 private:
  std::optional<vulkan::Timeline> timeline_;
  std::vector<vulkan::Span> spans_;
  std::unique_ptr<libkineto::CpuTraceBuffer> buffer_ =
      std::make_unique<libkineto::CpuTraceBuffer>();
};

class Profiler final : public libkineto::IActivityProfiler {
 public:
  const std::string& name() const override { return name_; }
  const Activities& availableActivities() const override { return available_; }

  std::unique_ptr<libkineto::IActivityProfilerSession> configure(
      const Activities& wanted, const libkineto::Config& /*config*/) override {
    // ProfilerActivity.PrivateUse1 asks for this one, and no other activity does.
    return wanted.contains(ActivityType::PRIVATEUSE1_RUNTIME) ? std::make_unique<Session>()
                                                              : nullptr;
  }

  std::unique_ptr<libkineto::IActivityProfilerSession> configure(
      int64_t /*start*/, int64_t /*duration*/, const Activities& wanted,
      const libkineto::Config& config) override {
    return configure(wanted, config);
  }

 private:
  std::string name_ = "torch_ext";
  Activities available_{ActivityType::CONCURRENT_KERNEL, ActivityType::GPU_MEMCPY};
};

const bool registered =
    (libkineto::api().registerProfilerFactory([] { return std::make_unique<Profiler>(); }), true);

}  // namespace
}  // namespace torch_ext::runtime
