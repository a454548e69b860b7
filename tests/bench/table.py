"""Formats figures, verdicts and Markdown tables."""

SKIPPED = "skipped"


def figure(value, unit=""):
    """Three significant digits, and no exponent."""
    if value is None:
        return SKIPPED
    digits = f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"
    return f"{digits} {unit}".strip()


def ratio(ours, theirs):
    return ours / theirs if ours is not None and theirs else None


def at_most(value, limit, unit="x"):
    return verdict(value, "at most", limit, unit, value is not None and value <= limit)


def at_least(value, limit, unit="x"):
    return verdict(value, "at least", limit, unit, value is not None and value >= limit)


def verdict(value, relation, limit, unit, met):
    target = f"{relation} {figure(limit, unit)}"
    if value is None:
        return f"{target}: {SKIPPED}"
    return f"{target}: {'met' if met else 'MISSED'}, {figure(value, unit)}"


def table(heading, rows):
    lines = [heading, *([*row, *[""] * (len(heading) - len(row))] for row in rows)]
    widths = [max(len(cell) for cell in column) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def comparison(rows):
    return table(["What", "pmutape", "Peer", "Target"], rows)
