"""Plans a generated kernel's dispatches for the sizes and addresses of a call."""

import math
from typing import NamedTuple

from torch_ext.inductor.manifest import Manifest, Sizes

EVERY_STAGE = -1
BROADCAST, ONE_BY_ONE = -1, 0  # In the place of a word's size.

_MAX_PACKET = 32
_MAX_WEIGHT = 2048  # Of a packet's code. More takes long to compile and spills registers.
_MAX_RUN = 1024  # Packets that an invocation folds. It bounds the rounding error.
_MAX_TRIPS = 2**15  # Half of what Mesa before 25 lets an invocation loop.
_SPLIT_THRESHOLD = 2**15  # With fewer elements, another dispatch costs more than it shares out.
_COALESCED = 16  # Invocations that should read side by side.


class Tuning(NamedTuple):
    """See csrc/kernels/tuning.h."""

    workgroup: int
    subgroup: int
    packet_bytes: int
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
        if self._kernel.passes:
            return self._stages(
                0, rows, math.gcd(packet, rows if self._kernel.across else positions)
            )
        whole = rows - rows % packet
        return self._stages(0, whole, packet) + self._stages(whole, rows - whole, 1)

    def workspace_bytes(self, dispatches: list[Dispatch]) -> int:
        parts = max((dispatch.arguments.parts for dispatch in dispatches), default=1)
        state = 8 * sum(fold.function.parts for fold in self._kernel.folds)
        return max(state * parts * self._sizes.rows, 8) if parts > 1 else 0

    def _packet(self) -> int:
        kernel, sizes = self._kernel, self._sizes
        if sizes.rows * sizes.positions < self._tuning.packet_threshold:
            return 1
        widest = max((x.dtype.itemsize for x in kernel.accesses if x.step != 0), default=4)
        most = min(self._tuning.packet_bytes // widest, _MAX_PACKET, _MAX_WEIGHT // kernel.weight)
        longest = _power_below(most)
        # A shorter packet is better than an operand that finds each element's index apart.
        fitting = (math.gcd(longest, grain) for grain, _ in sizes.packings)
        return min((packet for packet in fitting if packet >= 4), default=longest)

    def _words(self, packet: int, lockstep: bool) -> tuple[int, ...]:
        words = []
        for access, (grain, factor) in zip(
            self._kernel.accesses, self._sizes.packings, strict=True
        ):
            size = access.dtype.itemsize
            if packet == 1 or not (access.inner or self._kernel.across):
                words.append(size)
            elif access.step is None or grain % packet or (access.stores and access.step == 0):
                words.append(ONE_BY_ONE)
            elif access.step == 0:
                words.append(BROADCAST)
            else:
                widest = 8 if lockstep and not access.stores else 16
                offset = self._offsets[access.tensor]
                words.append(math.gcd(widest, packet * size, factor * size, offset))
        return tuple(words)

    def _team(self, row_packets: int, packets: int) -> int:
        tuning = self._tuning
        team = min(tuning.team, tuning.workgroup)
        if not self._kernel.across:
            return min(
                team, _power_below(max(packets // tuning.team_run, min(packets, _COALESCED)))
            )
        beside = min(_power_above(row_packets), _COALESCED)
        useful = min(packets // tuning.team_run, tuning.invocations // row_packets)
        return min(team, _power_below(min(useful, tuning.workgroup // beside)))

    def _parts(self, invocations: int, run: int, packets: int, max_run: int) -> int:
        """How many parts to cut rows into, which otherwise leave each invocation `run` packets."""
        parts = _ceil_div(run, _MAX_RUN)
        if self._sizes.rows * self._sizes.positions >= _SPLIT_THRESHOLD:
            idle = self._tuning.invocations // invocations
            parts = max(parts, min(idle, run // self._tuning.split_run))
        # Later stages merge the parts again for each part, which must not outweigh the rest.
        return max(min(parts, math.isqrt(packets)), _ceil_div(run, max_run), 1)

    def _stages(self, first_packet: int, rows: int, packet: int) -> list[Dispatch]:
        if rows == 0:
            return []
        kernel, sizes, tuning = self._kernel, self._sizes, self._tuning
        along = 1 if kernel.across else packet
        row_packets, packets = rows // (packet // along), sizes.positions // along
        team = self._team(row_packets, packets)
        run = _ceil_div(packets, team)
        max_run = max(_MAX_TRIPS // ((1 + kernel.trips * packet) * max(kernel.passes, 1)), 1)
        parts = self._parts(row_packets * team, run, packets, max_run) if kernel.passes else 1
        run = max(_ceil_div(run, parts), 1)
        parts = max(_ceil_div(packets, run * team), 1)

        lockstep = team == 1 and rows * sizes.positions >= tuning.lockstep_threshold
        turns = max(min(tuning.lockstep_run, max_run) // (run + parts - 1), 1) if lockstep else 1
        workgroup = tuning.subgroup if lockstep else tuning.workgroup
        counts = sizes.rows * max(sizes.positions, 1), sizes.rows * parts * 64 * len(kernel.folds)
        wide = max(sizes.reach // 2, *counts) >= 2**30
        form = Form(workgroup, team, packet, lockstep, 0, wide, self._words(packet, lockstep))
        arguments = Arguments(
            first_packet, row_packets, sizes.positions, run * team * along, parts, turns
        )

        def dispatch(stage: int) -> Dispatch:
            items = row_packets * (parts if 0 <= stage < kernel.passes else 1)
            groups = _ceil_div(items * team, workgroup * turns)
            return Dispatch(form._replace(stage=stage), arguments, groups)

        stages = range(kernel.passes + kernel.ends_with_rows) if parts > 1 else [EVERY_STAGE]
        return [dispatch(stage) for stage in stages]
