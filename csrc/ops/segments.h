// Folds of rows over segments whose lengths only the device knows.
#pragma once

#include "csrc/ops/places.h"

namespace torch_ext::ops {

// Leading dimensions are a batch, which `rows` and `factors` cannot have.
struct Segments {
  at::Tensor table;      // [..., rows, columns]
  at::Tensor starts;     // [..., segments]: each first position. Ascending, and without overlaps.
  at::Tensor ends;       // Positions out of range are left out.
  at::Tensor rows;       // The row at each position. Without it, position k has row k.
  at::Tensor factors;    // What the row at each position is multiplied by, if anything.
  int64_t skipped = -1;  // A row to leave out, as are those out of range.
};

struct SegmentFold {
  Combine combine = Combine::Sum;
  double initial = 0;
  at::Tensor counts;  // If given, divides each result where it is positive.
  // If given, a maximum ignores `initial` unless its segment is empty, and writes here the row
  // that it came from, or -1.
  at::Tensor winners;
};

// Gives [..., segments, columns]. The order of work is fixed, and halves are rounded once.
at::Tensor fold_segments(const Segments& segments, const SegmentFold& fold = {});

// Adds each row of a table to the row of the result that its key names. `segments.rows` and
// `segments.factors` are in the order of the keys, and its starts and ends are not needed.
at::Tensor sum_by_key(const char* name, const at::Tensor& keys, int64_t key_count,
                      int64_t skipped_key, bool averages, Segments segments);

}  // namespace torch_ext::ops
