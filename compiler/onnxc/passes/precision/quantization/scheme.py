"""Quantization as a scheme of the search. A site's alternatives are the forms that the target runs it in."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence, Set
from itertools import takewhile

from onnxc.analysis.flow import SINK, SOURCE, Network
from onnxc.ir import Model, Node
from onnxc.ir.clone import Twins
from onnxc.passes.precision.quantization.choice import Choice
from onnxc.passes.precision.quantization.costs import Costs
from onnxc.passes.precision.quantization.layers import Site
from onnxc.passes.precision.quantization.lowering import Lowering
from onnxc.search.allocation import GradedScheme

_LEAST_COST = 1e-9
_FEWEST_BYTES_SAVED = 1024


class Quantizing(GradedScheme[Choice]):
    def __init__(self, choices: Mapping[Site, Sequence[Choice]], costs: Costs, lowering: Lowering) -> None:
        self._costs, self._lowering = costs, lowering
        self.alternatives = {site: self._ranked(found) for site, found in choices.items()}

    def _ranked(self, choices: Sequence[Choice]) -> list[Choice]:
        """Whether a chained form pays depends on its neighbours, so `choose` decides that."""
        costs = self._costs
        chained = [choice for choice in choices if choice.form.quantizes_output]
        alone = [choice for choice in choices if choice not in chained and costs.time_saved(choice) >= 0]
        alone = [choice for choice in alone if costs.bytes_saved(choice) >= _FEWEST_BYTES_SAVED]
        return [*chained, *sorted(alone, key=lambda choice: -costs.worth(choice))]

    def choose(self, rejected: Set[Choice]) -> list[Choice]:
        chained, alone = dict[Site, Choice](), dict[Site, Choice]()
        for site, choices in self.alternatives.items():
            for choice in takewhile(lambda choice: choice not in rejected, reversed(choices)):
                (chained if choice.form.quantizes_output else alone)[site] = choice
        chosen = alone | {choice.site: choice for choice in self._fastest_chain(list(chained.values()), alone)}
        return [chosen[site] for site in self.alternatives if site in chosen]

    def _fastest_chain(self, candidates: Sequence[Choice], alone: Mapping[Site, Choice]) -> list[Choice]:
        """Each value between an integer op and a float one costs a conversion, so the best set is a minimum cut."""
        network, costs = Network(len(candidates) + 2), self._costs
        giver = {node: index for index, choice in enumerate(candidates, 2) for node in choice.site.nodes}
        reader = giver | {
            node: SOURCE for site, choice in alone.items() if choice.form.is_static for node in site.nodes
        }
        for index, choice in enumerate(candidates, 2):
            saved = costs.time_saved(choice)
            if other := alone.get(choice.site):  # a static one has paid for its input, as the cut will again
                saved -= costs.time_saved(other) + sum(map(costs.crossing, other.types))
            network.add_hyperedge([index, SOURCE if saved > 0 else SINK], math.ceil(abs(saved)))
        for value in dict.fromkeys(value for choice in candidates for value in choice.types):
            ends = [
                giver.get(value.producer, SINK) if value.producer else SINK,
                *(reader.get(node, SINK) for node in value.users()),
            ]
            network.add_hyperedge(ends, math.ceil(costs.crossing(value)))
        network.saturate()
        reached = network.distances(SOURCE)
        return [choice for index, choice in enumerate(candidates, 2) if index in reached]

    def site(self, choice: Choice) -> Site:
        return choice.site

    def nodes(self, choice: Choice) -> list[Node]:
        return choice.site.nodes

    def fallbacks(self, choice: Choice) -> list[Choice]:
        alternatives = self.alternatives[choice.site]
        return alternatives[alternatives.index(choice) + 1 :]

    def cost(self, choice: Choice) -> float:
        """Leaving a chain adds crossings in its middle, and none at its end, so half of them are counted."""
        costs, following = self._costs, self.fallbacks(choice)[:1]
        lost = costs.worth(choice) - sum(map(costs.worth, following))
        if choice.form.quantizes_output and not any(each.form.activations for each in following):
            lost += costs.as_worth(sum(map(costs.crossing, choice.types)) / 2)
        return max(lost, _LEAST_COST)

    def noise(self, choice: Choice) -> float:
        return choice.noise

    def apply(self, choices: Collection[Choice], copy: Model, twins: Twins) -> None:
        self._lowering.write_in_copy(choices, copy, twins)
