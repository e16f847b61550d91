// The tile choices of every engine, in one table per class of device.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "csrc/vulkan/device.h"

namespace torch_ext::kernels {

struct Tuning {
  int64_t workgroup;
  int64_t packet_bytes;        // Of the widest operand, for one invocation.
  int64_t packet_threshold;    // A loop with fewer elements takes them one by one.
  int64_t transposed_bytes;    // packet_bytes where an input runs across the output.
  int64_t spread;              // Elements for one invocation where wide accesses are impossible.
  int64_t lockstep_threshold;  // From so many elements on, load as shaders/lib/loop.glsl describes.
  int64_t lockstep_run;        // Packets for one invocation then.
  int64_t ordered_columns;     // From so many on, a scatter walks each column and needs no atomics.
  int64_t ordered_steps;       // The longest walk that is quicker than a sort.
  int64_t team;                // The most invocations that share one result of a reduction.
  int64_t team_run;            // The fewest packets for one of them.
  int64_t team_neighbours;     // Invocations that should read side by side, for different results.
  int64_t reduce_loads;        // Packets that an invocation has under way.
  int64_t split_run;           // The fewest packets for one invocation that justify another pass.
  int64_t max_run;             // The most. It bounds rounding error and the length of loops.
  int64_t invocations;         // Enough to fill the device.
  int64_t row_team;            // The most invocations that fold a row and then map it.
  int64_t row_run;             // The elements that each of them holds at once.
  int64_t row_workgroup;       // Where teams are smaller than this.
  int64_t row_stretches;       // Up to so many runs take one launch, however few the rows.
  int64_t scan_run;            // The most elements of a line for one invocation.
  int64_t scan_packet_bytes;   // packet_bytes along a line.
  int64_t piecewise_threshold;  // From so many elements on, a copy beats a gather by a launch.
  int64_t sort_run;             // Bytes of records that one invocation sorts in registers.
  int64_t merge_run;            // Records that it merges where it has no team.
  int64_t fft_radix;            // The most points of a butterfly for one invocation,
  int64_t fft_team;             // and the most invocations that share a larger one.
  int64_t direct_rows;       // A product's sums for one invocation of shaders/product_direct.comp,
  int64_t direct_columns;    // in each direction,
  int64_t direct_step;       // and the depth that it unrolls.
  int64_t direct_fence;      // If not 0, so many rows are finished before the next begin.
  int64_t direct_team;       // The most invocations that share that depth.
  int64_t staged_rows;       // With more rows and columns, a product goes through shared memory.
  int64_t staged_tile;       // The longest side of a tile there,
  int64_t staged_depth;      // the bytes of its depth,
  int64_t stages;            // how many of them shared memory holds at once,
  int64_t staged_groups;     // and the tiles that fill the device.
  int64_t matrix_subgroups;  // That share a tile on tensor cores.
  int64_t matrix_rows;       // The most rows of that tile.
  int64_t relayout_bytes;    // Up to this size of element, a convolution puts its channels last.
  int64_t product_band;      // Rows of tiles that run side by side.
  int64_t split_depth;       // The least depth of a split product's piece.
  int64_t max_steps;         // The most steps through the depth for one invocation.
  int64_t refine_division;

  int64_t attention_lane_depth;  // The deepest head that an invocation keeps to itself.
  int64_t attention_subgroups;   // That share the streamed rows on tensor cores.
  int64_t attention_step;        // Those rows, where the matrices' layout is known,
  int64_t attention_back_step;   // and the same for gradients.
  int64_t attention_sums;        // The registers of an invocation for its rows' sums.
  int64_t attention_groups;      // Enough workgroups to fill the device.
  int64_t attention_span;        // The fewest streamed rows that justify another.
  int64_t attention_stretch;     // The most streamed elements of a side for one.
  int64_t attention_launch;      // The most multiply-adds of a dispatch without tensor cores.
};

const Tuning& tuning_of(const vulkan::Device& device);

// Overrides the table, as TORCH_EXT_TUNING does: "class=gpu" or "class=software" picks a row, and
// "workgroup=128" sets a field. No settings restore the table. Call it while no operator runs.
void tune(const std::vector<std::string>& settings);

}  // namespace torch_ext::kernels
