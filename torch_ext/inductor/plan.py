"""Plans a generated kernel's dispatches for the sizes and addresses of a call."""

import math
from typing import NamedTuple

from torch_ext.inductor.manifest import Manifest, Sizes

EVERY_STAGE = -1
# In the place of a word's size: elements move apart, by their step or each by its own index.
STRIDED, ONE_BY_ONE = -1, 0

_MAX_PACKET = 32
_SHORT_PACKET = 4
_MAX_WEIGHT = 2048  # Of a packet's code. More takes long to compile and spills registers.
_MAX_RUN = 1024  # Packets that an invocation folds. It bounds the rounding error.
_MAX_TRIPS = 2**15  # Half of what Mesa before 25 lets an invocation loop.
# With fewer elements or fewer parts, more dispatches cost more than they share out.
_SPLIT_THRESHOLD, _FEW_SHARES = 2**15, 4
_COALESCED = 16  # Invocations that should read side by side.


class Tuning(NamedTuple):
    """See csrc/kernels/tuning.h."""

    workgroup: int
    subgroup: int
    packet_bytes: int
    transposed_bytes: int
    packet_threshold: int
    lockstep_threshold: int
    lockstep_run: int
    team: int
    team_run: int
    split_run: int
    invocations: int
    refine_division: bool


class Form(NamedTuple):
    """What a pipeline depends on beside the kernel. shaders/fused.comp describes the terms."""

    workgroup: int
    team: int
    packet: int
    lockstep: bool
    ragged: bool
    stage: int
    wide: bool  # Indices need 64 bits.
    words: tuple[int, ...]  # The bytes that each access moves at a time.


class Arguments(NamedTuple):
    first_packet: int
    row_packets: int
    positions: int
    span: int
    parts: int
    turns: int


class Dispatch(NamedTuple):
    form: Form
    arguments: Arguments
    groups: int


def _ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def _power_below(n: int) -> int:
    return 1 << (max(n, 1).bit_length() - 1)


def _power_above(n: int) -> int:
    return _power_below(2 * n - 1)


class Planner:
    def __init__(self, kernel: Manifest, sizes: Sizes, offsets: list[int], tuning: Tuning) -> None:
        """`offsets` are the tensors' addresses modulo 16."""
        self._kernel, self._sizes, self._offsets, self._tuning = kernel, sizes, offsets, tuning

    def dispatches(self) -> list[Dispatch]:
        rows, positions = self._sizes.rows, self._sizes.positions
        packet = self._packet()
        if not self._kernel.passes:
            whole = rows - rows % packet
            return self._stages(0, whole, packet) + self._stages(whole, rows - whole, 1)
        even = math.gcd(packet, rows if self._kernel.across else positions)
        # A team reads single elements well enough, since its members' lie side by side.
        ragged = not self._kernel.across and self._tuning.team == 1 and even < _SHORT_PACKET
        return self._stages(0, rows, packet if ragged and positions > packet else even)

    def workspace_bytes(self, dispatches: list[Dispatch]) -> int:
        if all(dispatch.form.stage == EVERY_STAGE for dispatch in dispatches):
            return 0
        return max(self._state_bytes() * dispatches[0].arguments.parts, 1)

    def _state_bytes(self) -> int:
        return 8 * sum(fold.function.parts for fold in self._kernel.folds) * self._sizes.rows

    def _packet(self) -> int:
        kernel, sizes, tuning = self._kernel, self._sizes, self._tuning
        if sizes.rows * sizes.positions < tuning.packet_threshold:
            return 1
        widest = max((x.dtype.itemsize for x in kernel.accesses if x.step != 0), default=4)
        wanted = (tuning.transposed_bytes if kernel.transposed else tuning.packet_bytes) // widest
        longest = _power_below(min(wanted, _MAX_PACKET, _MAX_WEIGHT // kernel.weight))
        # A shorter packet is better than an operand that finds each element's index apart.
        fitting = (math.gcd(longest, grain) for grain, _ in sizes.packings)
        return min((packet for packet in fitting if packet >= _SHORT_PACKET), default=longest)

    def _word(self, k: int, packet: int, lockstep: bool, ragged: bool) -> int:
        access, (grain, factor) = self._kernel.accesses[k], self._sizes.packings[k]
        size = access.dtype.itemsize
        if packet == 1 or not (access.inner or self._kernel.across):
            return size
        if access.step is None or grain % packet or (ragged and grain):
            return ONE_BY_ONE
        if access.step != 1 or (ragged and access.stores):
            return STRIDED
        widest = size if ragged else 8 if lockstep and not access.stores else 16
        return math.gcd(widest, packet * size, factor * size, self._offsets[access.tensor])

    def _team(self, row_packets: int, packets: int) -> int:
        tuning = self._tuning
        useful = packets // tuning.team_run
        if self._kernel.across:
            room = tuning.workgroup // min(_power_above(row_packets), _COALESCED)
            useful = min(useful, tuning.invocations // row_packets, room)
        else:
            useful = max(useful, min(packets, _COALESCED))
        return min(_power_below(useful), tuning.team, tuning.workgroup)

    def _run(self, invocations: int, team: int, packets: int, max_run: int) -> int:
        """The packets that an invocation takes in a pass, which decides the parts of a row."""
        run = _ceil_div(packets, team)
        parts = _ceil_div(run, _MAX_RUN)
        shares = min(self._tuning.invocations // invocations, run // self._tuning.split_run)
        if self._sizes.rows * self._sizes.positions >= _SPLIT_THRESHOLD and shares >= _FEW_SHARES:
            parts = max(parts, shares)
        # Later stages merge the parts again for each part, which must not outweigh the rest.
        parts = max(min(parts, math.isqrt(packets)), 1)
        return max(min(_ceil_div(run, parts), max_run), 1)

    def _stages(self, first_packet: int, rows: int, packet: int) -> list[Dispatch]:
        if rows == 0:
            return []
        kernel, sizes, tuning = self._kernel, self._sizes, self._tuning
        along = 1 if kernel.across else packet
        row_packets = rows // (packet // along)
        packets = _ceil_div(sizes.positions, along) if kernel.passes else 1
        max_run = max(_MAX_TRIPS // ((1 + kernel.trips * packet) * max(kernel.passes, 1)), 1)
        team = 1 if kernel.transposed else self._team(row_packets, packets)
        run = 1 if kernel.transposed else self._run(row_packets * team, team, packets, max_run)
        parts = max(_ceil_div(packets, run * team), 1)
        staged = parts > 1 and not kernel.transposed

        elements = rows * sizes.positions
        lockstep = team == 1 and elements >= tuning.lockstep_threshold
        trips = run + parts * staged
        turns = max(min(tuning.lockstep_run, max_run) // trips, 1) if lockstep else 1
        workgroup = tuning.subgroup if lockstep else tuning.workgroup
        ragged = sizes.positions % along != 0
        counts = sizes.rows, sizes.rows * sizes.positions, self._state_bytes() * parts
        wide = max(sizes.reach // 2, *counts) >= 2**30
        words = tuple(self._word(k, packet, lockstep, ragged) for k in range(len(sizes.packings)))
        span = run * team * along
        arguments = Arguments(first_packet, row_packets, sizes.positions, span, parts, turns)

        def dispatch(stage: int) -> Dispatch:
            items = row_packets * (parts if stage < kernel.passes else 1)
            form = Form(workgroup, team, packet, lockstep, ragged, stage, wide, words)
            return Dispatch(form, arguments, _ceil_div(items * team, workgroup * turns))

        stages = range(kernel.passes + kernel.ends_with_rows) if staged else [EVERY_STAGE]
        return [dispatch(stage) for stage in stages]
