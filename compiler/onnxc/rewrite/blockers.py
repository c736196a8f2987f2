"""Why a node cannot be made legal, as data."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from onnxc.ir import Node
from onnxc.rewrite.rule import Declined
from onnxc.target import Reason


@dataclass(frozen=True, slots=True)
class Obstacle:
    """What stopped one route. `needs` is the op that the route would have emitted, if the obstacle lies there."""

    message: str
    needs: str = ""

    def __str__(self) -> str:
        return f"it would need {self.needs}, but {self.message}" if self.needs else self.message


class NoRoute(Declined):
    """Every route has failed. Without `tried`, none even applied, and any other refusal says more."""

    def __init__(self, obstacles: Iterable[Obstacle], *, tried: bool = True) -> None:
        self.obstacles = tuple(dict.fromkeys(obstacles))
        self.tried = tried
        super().__init__("; ".join(map(str, self.obstacles)))

    @staticmethod
    def of(refusal: Declined) -> NoRoute:
        return refusal if isinstance(refusal, NoRoute) else NoRoute([Obstacle(str(refusal))])

    def seen_through(self, key: str) -> NoRoute:
        """The refusal of a node whose route emits `key`. The ops in between mean nothing to the user."""
        return NoRoute([replace(self.obstacles[0], needs=key)])


@dataclass(frozen=True, slots=True)
class Blocker:
    """An illegal node that stays: why it is illegal, and what stopped each route."""

    node: Node
    illegality: Reason
    obstacles: tuple[Obstacle, ...]
    allowed_by: frozenset[str] = frozenset()
    """The assumptions under which there is a route."""

    @property
    def reason(self) -> str:
        return "; ".join(map(str, self.obstacles))
