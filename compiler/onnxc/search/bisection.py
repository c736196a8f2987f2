"""Delta debugging: a change is tried in all of its places, then in halves, quarters and so on."""

from collections.abc import Callable


def bisect(count_places: Callable[[], int], attempt: Callable[[slice], bool]) -> bool:
    """Whether the change was kept anywhere. `attempt` keeps it or undoes it, and must use up places if it keeps it."""
    count = length = count_places()
    was_kept = False
    while length:
        start = 0
        while start < count:
            if attempt(slice(start, start + length)):
                count, was_kept = count_places(), True
            else:
                start += length
        length = min(length + 1, count + 1) // 2 if length > 1 else 0
    return was_kept
