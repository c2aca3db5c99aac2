"""Builds the cascade that a recipe describes, and moves learned arrays in and out of it."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby

from detectorlab.cascade.loop import Cascade
from detectorlab.cascade.stages import Member, Stage
from detectorlab.core.boxes import Array
from detectorlab.core.detector import Detector
from detectorlab.core.protocols import Arbiter, FineTuner, Stored, takes_grey
from detectorlab.core.windows import Frame, Rescan
from detectorlab.discovery.registry import installed
from detectorlab.errors import DetectorlabError
from detectorlab.recipes import Recipe, Settings

Weights = Mapping[str, Mapping[str, Array]]
"""Part name to that part's arrays."""


@dataclass
class Assembly:
    cascade: Cascade
    parts: dict[str, Stored]
    """The parts that hold learned arrays, by the `name` in the recipe or else by position."""
    inputs: dict[str, tuple[Frame, Settings]]
    """The frame and feature that each stage's parts learn on."""

    def weights(self, names: set[str]) -> Weights:
        return {name: part.arrays() for name, part in self.parts.items() if name in names}

    def reuse(self, recipe: Recipe, weights: Weights, source: object) -> set[str]:
        """As `restore`, from a model of another recipe, whose parts must have learned on the same inputs."""
        theirs = assemble(recipe).inputs
        for name in sorted(self.inputs.keys() & weights.keys()):
            if self.inputs[name] != theirs.get(name):
                raise DetectorlabError(f"{source}: {name!r} was trained on another window or feature; rename that part")
        if not (names := self.restore(weights, source)):
            raise DetectorlabError(f"{source} holds none of this recipe's parts ({', '.join(self.parts)})")
        return names

    def tunable(self) -> dict[str, FineTuner]:
        """The parts that can be fine-tuned."""
        learners = {name: part.classifier if isinstance(part, Member) else part for name, part in self.parts.items()}
        return {name: learner for name, learner in learners.items() if isinstance(learner, FineTuner)}

    def start_from(self, weights: Weights, source: object) -> set[str]:
        """Give the parts that can be fine-tuned their namesakes in `weights`, and return their names."""
        tunable = self.tunable()
        names = tunable.keys() & weights.keys()
        for name in names:
            with _fitting_the_recipe(name, source):
                tunable[name].start_from(weights[name])
        if not names:
            raise DetectorlabError(f"{source} holds none of this recipe's parts that can be fine-tuned")
        return names

    def restore(self, weights: Weights, source: object) -> set[str]:
        """Fill the parts that `weights` holds, and return their names."""
        names = self.parts.keys() & weights.keys()
        for name in names:
            with _fitting_the_recipe(name, source):
                self.parts[name].restore(weights[name])
        return names


@contextmanager
def _fitting_the_recipe(name: str, source: object) -> Iterator[None]:
    try:
        yield
    except (KeyError, ValueError, IndexError, TypeError) as error:
        raise DetectorlabError(f"{source}: the weights of {name!r} do not fit the recipe ({error})") from error


def assemble(recipe: Recipe) -> Assembly:
    build = installed().build
    parts: dict[str, Stored] = {}
    inputs: dict[str, tuple[Frame, Settings]] = {}

    def remember(part: object, name: str) -> None:
        if isinstance(part, Stored):
            if name in parts or "/" in name:
                raise DetectorlabError(f"the part name {name!r} must be unique in its recipe, and have no '/'")
            parts[name] = part

    def arbiters(tables: list[Settings], may_learn: bool = False) -> list[Arbiter]:
        chain = [build("arbiter", table) for table in tables]
        for number, (arbiter, table) in enumerate(zip(chain, tables, strict=True), 1):
            if isinstance(arbiter, Stored) and not may_learn:
                raise DetectorlabError(f"arbiter {table['use']!r} learns, so it belongs under `arbiter`")
            remember(arbiter, str(table.get("name", f"arbiter-{number}")))
        return chain

    scanner = None if recipe.scanner is None else build("scanner", recipe.scanner)
    proposer = None if recipe.proposer is None else build("proposer", recipe.proposer)
    if recipe.proposer is not None:
        remember(proposer, str(recipe.proposer.get("name", "proposer")))
    stages: list[Stage] = []
    for number, plan in enumerate(recipe.stages, 1):
        if plan.window is not None:
            frame = Frame.of(plan.window, plan.box)
        else:
            frame = stages[-1].frame if stages or scanner is None else scanner.frame
        earlier = set(parts)
        feature = build("feature", plan.feature, frame.window)
        remember(feature, str(plan.feature.get("name", f"stage-{number}-feature")))
        members = [
            Member(
                str(table.get("name", f"stage-{number}-member-{place}")),
                build("classifier", table, frame.window),
            )
            for place, table in enumerate(plan.members, 1)
        ]
        for member in members:
            remember(member, member.name)
        inputs |= dict.fromkeys(parts.keys() - earlier, (frame, plan.feature))
        rescan = None if plan.window is None else plan.rescan or Rescan()
        stages.append(Stage(frame, feature, members, rescan, arbiters(plan.merge), plan.carry))
    for _, group in groupby(stages, lambda stage: id(stage.frame)):
        sharing = list(group)
        for stage in sharing:
            stage.margin = max(other.feature.margin for other in sharing)
    pixel_readers = [proposer if scanner is None else scanner, *(stage.feature for stage in stages)]
    cascade = Cascade(
        scanner,
        proposer,
        stages,
        arbiters(recipe.merge_each),
        arbiters(recipe.arbiter, may_learn=True),
        recipe.min_size or Detector.min_size,
        -math.inf if recipe.threshold is None else recipe.threshold,
        None if recipe.colour and all(map(takes_grey, pixel_readers)) else recipe.colour,
        recipe.min_share or Detector.min_share,
        recipe.label or Detector.label,
        Detector.sure if recipe.sure is None else recipe.sure,
    )
    return Assembly(cascade, parts, inputs)
