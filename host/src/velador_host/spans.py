"""Sets of sequence numbers, as sorted [first, last] pairs that neither touch nor overlap."""

Spans = list[list[int]]


def joined(spans: Spans, first: int, last: int) -> Spans:
    result: Spans = []
    for low, high in sorted([*spans, [first, last]]):
        if result and low <= result[-1][1] + 1:
            result[-1][1] = max(result[-1][1], high)
        else:
            result.append([low, high])
    return result


def missing(spans: Spans, first: int, last: int) -> list[range]:
    """The stretches of first to last that the spans do not hold."""
    holes = []
    for low, high in spans:
        holes.append(range(first, min(low, last + 1)))
        first = max(first, high + 1)
    return [hole for hole in (*holes, range(first, last + 1)) if hole]
