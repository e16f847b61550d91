"""The device's times over those of the CPU and the peers."""

import statistics
from collections import Counter

from measure import Row

SIDES = ("cpu", "cuda", "torchvulkan")


def together(families: dict[str, dict[str, Row]]) -> dict[str, Row]:
    return {f"{name}: {case}": row for name, rows in families.items() for case, row in rows.items()}


def over(side: str, rows: dict[str, Row]) -> dict[str, float]:
    """For the cases that this side ran natively and rightly, with the worst for us last."""
    shared = {label: row for label, row in rows.items() if {side, "device"} <= row.keys()}
    ratios = {label: row["device"] / row[side] for label, row in shared.items()}
    return dict(sorted(ratios.items(), key=lambda item: item[1]))


def problems(side: str, rows: dict[str, Row]) -> Counter[str]:
    key = f"{side} problem"
    return Counter(row[key].partition(":")[0] for row in rows.values() if key in row)


def line(label: str, row: Row) -> str:
    if "device" not in row:
        return f"{label:54} the device {row['device problem']}"
    text = f"{label:54}{row['device'] * 1e3:9.3f} ms"
    for side in SIDES:
        if side in row:
            text += f"  {side} {row[side] * 1e3:8.3f} ms,{row['device'] / row[side]:6.2f}x"
        elif problem := row.get(f"{side} problem"):
            text += f"  {side} {problem.partition(':')[0]}"
    return text


def summarise(title: str, rows: dict[str, Row]) -> None:
    for side in SIDES:
        if ratios := over(side, rows):
            label, worst = list(ratios.items())[-1]
            print(
                f"{title}: {statistics.geometric_mean(ratios.values()):.2f}x the time of {side} "
                f"in geometric mean over {len(ratios)} cases, worst {worst:.2f}x ({label})"
            )
        for problem, count in problems(side, rows).items():
            print(f"{title}: {side} {problem} on {count}")


def exit_status(rows: dict[str, Row]) -> str | None:
    failed = [label for label, row in rows.items() if "device" not in row]
    return f"The device failed on {'; '.join(failed)}" if failed else None
