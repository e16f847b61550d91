#include "csrc/kernels/scan.h"

#include "csrc/kernels/elementwise.h"
#include "csrc/kernels/tuning.h"

namespace torch_ext::kernels {
namespace {

// The longest run that one launch can reach in every operand.
int64_t run_length(const Loop& loop) {
  int64_t run = std::max<int64_t>(tuning_of(*loop.device).scan_run, 2);
  for (const Operand& operand : loop.operands) {
    if (operand.source != Source::Memory) continue;
    while (run > 1 && run * std::abs(operand.strides[0]) > max_unsplit_bytes(*loop.device))
      run /= 2;
  }
  return run;
}

void walk_runs(const Fold& fold, const Loop& loop, Ends ends, bool carries) {
  Kernel kernel = pass_kernel("scan", fold, ends.reads_parts, ends.writes_parts);
  kernel.options[2] = {"CARRIES", carries ? 1 : 0};
  launch(kernel, loop);
}

}  // namespace

// Reduces each run, scans those totals, then walks each run from the total before it.
void scan(const Fold& fold, Loop loop, Ends ends) {
  if (loop.numel() == 0) return;
  std::vector<c10::DataPtr> memory;
  snapshot_overlaps(loop, /*in_place_is_safe=*/true, memory);
  loop.inner = 1;
  const int64_t run = run_length(loop);
  if (loop.sizes[0] <= run) return walk_runs(fold, loop, ends, /*carries=*/false);

  // The totals have one entry more than there are whole runs, for the rest to start from.
  Loop totals = loop;
  totals.sizes[0] = loop.sizes[0] / run + 1;
  Loop rest = loop.split_dim(0, run);
  c10::SmallVector<Operand, 2> parts;
  c10::SmallVector<Operand, 2> parts_by_run;
  for (int p = 0; p < fold.parts; ++p) {
    parts.push_back(
        temporary(totals, fold.part, [](int /*dim*/) { return true; }, memory.emplace_back()));
    parts_by_run.push_back(parts.back());
    parts_by_run.back().strides.insert(parts_by_run.back().strides.begin(), 0);
  }
  Loop reducing = loop;
  redirect_outputs(reducing, parts_by_run);
  reduce(fold, reducing, {.reads_parts = ends.reads_parts, .writes_parts = true});

  totals.operands.assign(parts.begin(), parts.end());
  totals.operands.append(parts.begin(), parts.end());
  totals.outputs = fold.parts;
  scan(fold, totals, {.reads_parts = true, .writes_parts = true});

  for (int p = 0; p < fold.parts; ++p) {
    parts[p].role = parts_by_run[p].role = Role::Own;
    parts[p].origin += loop.sizes[1] * std::exchange(parts[p].strides[0], 0);
  }
  loop.operands.append(parts_by_run.begin(), parts_by_run.end());
  rest.operands.append(parts.begin(), parts.end());
  walk_runs(fold, loop, ends, /*carries=*/true);
  walk_runs(fold, rest, ends, /*carries=*/true);
}

}  // namespace torch_ext::kernels
