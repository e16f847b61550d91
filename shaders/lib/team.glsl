// Merges states: those of one packet, and those of a team of 2^team_shift invocations.
// The order is fixed, and so are the bits. TEAM comes from team_option() in csrc/kernels/reduce.h.
#define ALONE 0
#define WITHIN_SUBGROUP 1
#define SPREAD_OUT 3  // Neighbouring invocations belong to different teams.

#define MEMBER_DISTANCE (TEAM == SPREAD_OUT ? WORKGROUP >> args.team_shift : 1)

// A tree keeps both the chain of dependent steps and the rounding error short.
Accumulator merge_packet(Accumulator states[PACKET]) {
  [[unroll]] for (int i = PACKET - 1; i > 0; --i) {
    int partner = i - (1 << findMSB(i));
    states[partner] = merge(states[partner], states[i]);
  }
  return states[0];
}

// Shuffling 64-bit integers would take a further feature.
#if TEAM != ALONE && HAS_SUBGROUPS && WORKGROUP % SUBGROUP_SIZE == 0 && PART_BITS == 32
#define LANES SUBGROUP_SIZE
#define SELF (gl_SubgroupID * LANES + gl_SubgroupInvocationID)
#else
#define LANES 1
#define SELF gl_LocalInvocationID.x
#endif

// Unlike ?: on arrays, this makes no branch.
Accumulator choose(bool condition, Accumulator a, Accumulator b) {
  [[unroll]] for (int p = 0; p < PARTS; ++p) a[p] = condition ? a[p] : b[p];
  return a;
}

// Both partners get the same bits.
Accumulator merge_partners(Accumulator own, Accumulator other, uint distance) {
  bool is_first = (SELF & distance) == 0;
  return merge(choose(is_first, own, other), choose(is_first, other, own));
}

#define CROSSES_SUBGROUPS (TEAM > WITHIN_SUBGROUP || (TEAM != ALONE && LANES == 1))
#if CROSSES_SUBGROUPS
shared Part team_parts[PARTS][WORKGROUP];
#endif

// Gives every member the team's total. The whole workgroup must call it.
Accumulator merge_team(Accumulator own) {
  Accumulator other;
  uint reach = MEMBER_DISTANCE << args.team_shift;
#if LANES > 1
  for (uint distance = MEMBER_DISTANCE; distance < min(reach, LANES); distance *= 2) {
    [[unroll]] for (int p = 0; p < PARTS; ++p) other[p] = subgroupShuffleXor(own[p], distance);
    own = merge_partners(own, other, distance);
  }
#endif
#if CROSSES_SUBGROUPS
  for (uint distance = max(MEMBER_DISTANCE, LANES); distance < reach; distance *= 2) {
    [[unroll]] for (int p = 0; p < PARTS; ++p) team_parts[p][SELF] = own[p];
    barrier();
    [[unroll]] for (int p = 0; p < PARTS; ++p) other[p] = team_parts[p][SELF ^ distance];
    barrier();
    own = merge_partners(own, other, distance);
  }
#endif
  return own;
}
