"""The bootstrap loop: for each stage, fit, mine false detections, and fit again."""

import math
import time
from collections import Counter
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from detectorlab.cascade.assembly import Weights, assemble
from detectorlab.cascade.models import Model
from detectorlab.cascade.stages import Member
from detectorlab.core.protocols import Learner, LearningArbiter, LearningProposer, is_multi_class
from detectorlab.errors import DetectorlabError
from detectorlab.evaluation.curves import Curve
from detectorlab.executors import Threads
from detectorlab.training.adapting import Survey, adapt, changes, without_score_limits
from detectorlab.training.alignment import mean_shape
from detectorlab.training.calibration import calibrate
from detectorlab.training.checkpoint import Checkpoint, fingerprint
from detectorlab.training.classes import class_names
from detectorlab.training.corpus import TrainingPictures
from detectorlab.training.examples import Materials, NoNegativesError, StageExamples
from detectorlab.training.finishing import HeldOut, collect_scenes
from detectorlab.training.mining import Miner
from detectorlab.training.pace import Pace
from detectorlab.training.plan import FallingShortError, Plan
from detectorlab.training.starting import Start

_FEWEST_NEGATIVES = 20
_PICTURES_FOR_PROSPECTS = 100
_MOST_GAIN = 0.15  # In average precision, from the last stage. The last two are allowed four times as much.


def run_record(plan: Plan, seconds: float) -> dict[str, Any]:
    """What every model's provenance starts with."""
    fixed = {} if plan.recipe.threshold is None else {"fixed_threshold": plan.recipe.threshold}
    return {
        "detectorlab": version("detectorlab"),
        "data": Path(plan.dataset.name).name,
        "training_pictures": Counter(image.subset or "all" for image in plan.split.training),
        "seed": plan.context.seed,
        "threads": plan.context.jobs,
        "seconds": round(seconds),
        **fixed,
    }


class Bootstrap:
    """One cascade's training, which `finish` carries on from its checkpoint."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.split, self.context = plan, plan.split, plan.context
        recipe = without_score_limits(plan.recipe)
        self.recipe = recipe if plan.dataset.keeps_recipe else adapt(recipe, Survey.of(self.split.training))
        self.by_class = len(class_names(plan.dataset.images)) > 1
        self.adapted = changes(plan.recipe, self.recipe, self.by_class)
        self.assembly = assemble(self.recipe)
        self.cascade = self.assembly.cascade
        self.context.colour = self.recipe.colour
        self.shape = mean_shape(self.split.training)
        self.start = Start.of(self.assembly, plan.reuse, plan.init)
        self.reused = self.start.reused
        run = fingerprint(self.recipe, self.split.training + self.split.validation, self.context.seed, self.start.given)
        self.checkpoint = Checkpoint(plan.checkpoint, self.recipe, run)
        self.progress, saved = self.checkpoint.resume()
        self.trained = self.reused | self.assembly.restore(saved, plan.checkpoint)
        self.started = time.monotonic() - self.progress.seconds
        self.curve: Curve | None = None
        """The finished model's, on the held-out pictures."""
        if saved:
            self.context.report(f"resuming from {plan.checkpoint}")

    def finish(self) -> Model:
        self.context.report(
            f"{len(self.split.training):,} pictures for training, {len(self.split.validation):,} held out"
        )
        if self.adapted:
            self.context.report(f"suited to these labels: {', '.join(self.adapted)}")
        self._train_proposer()
        while self.progress.stage < len(self.cascade.stages) and not self.progress.ran_out:
            self._check_prospects()
            self._train_stage(self.progress.stage)
            stage = self.progress.stage + (not self.progress.ran_out)
            self.progress = replace(self.progress, stage=stage, round=0, negatives={})
            self._save()
        if self.progress.ran_out:
            self._end_before(self.progress.stage)
        self._train_arbiters()
        recipe, validation = self.recipe, None
        if recipe.threshold is None or not self.plan.dataset.keeps_recipe:  # A user's own object always gets a result.
            self.context.report("scoring the held-out pictures")
            held_out = HeldOut.of(self.cascade, self.plan.scored_pictures(), self.context, self.by_class)
            self.curve, validation = held_out.curve, held_out.record(recipe)
            recipe = msgspec.structs.replace(recipe, threshold=validation["threshold"])
        provenance = run_record(self.plan, time.monotonic() - self.started) | {
            "stages": self.progress.stages,
            "validation": validation,
            **self.start.record(),
            "adapted": self.adapted,
        }
        return Model(recipe, self._weights(), provenance)

    def _check_prospects(self) -> None:
        """Gives up between stages, if those still to come could hardly close the gap to the goal. They cost most."""
        done, goal = self.progress.stage, self.plan.goal
        if goal is None or not done or self.progress.round:
            return
        arbiters = [arbiter for arbiter in self.cascade.arbiters if not isinstance(arbiter, LearningArbiter)]
        so_far = replace(self.cascade, stages=self.cascade.stages[:done], arbiters=arbiters)
        images = [image for image in self.plan.scored_pictures() if len(image.boxes)][:_PICTURES_FOR_PROSPECTS]
        curve = HeldOut.of(so_far, images, self.context, self.by_class).curve
        luck = 0.5 / math.sqrt(max(1, curve.objects))  # The largest standard error of a share of so many.
        if curve.average_precision + luck + _MOST_GAIN * (len(self.cascade.stages) - done) ** 2 < goal:
            raise FallingShortError(curve.average_precision)

    def _train_proposer(self) -> None:
        proposer, names = self.cascade.proposer, self._names_of(self.cascade.proposer) - self.reused
        if not (isinstance(proposer, LearningProposer) and names):
            return
        images = self.split.training
        if is_multi_class(proposer) and not self.by_class:
            images = [image.all_named(self.cascade.label) for image in images]
        classes = class_names(images) if self.by_class else [self.cascade.label]
        pictures = TrainingPictures(images, classes, self.cascade.min_size, self.context)
        pace, of_what = Pace(), " for the proposer" if self.cascade.stages else ""
        while self.progress.proposer_round < proposer.rounds:
            pictures.begin(self.progress.proposer_round)
            left = pace.step(proposer.rounds - pictures.round, of_what)
            self.context.report(f"proposer, round {pictures.round + 1} of {proposer.rounds}: fitting{left}")
            proposer.fit_pictures(pictures)
            self.trained |= names
            self.progress.proposer_round += 1
            self._save()

    def _train_stage(self, index: int) -> None:
        stage, training = self.cascade.stages[index], self.recipe.stages[index].training
        members = [member for member in stage.members if member.name not in self.reused]
        if not members:
            return
        materials = Materials(self.cascade, index, training, self.split.training, self.shape, self.context)
        self._say(f"cropped {len(materials.positives.padded):,} positives")
        fine_tuning = all(member.name in self.start.tuned for member in members)
        miner = Miner(self.cascade, index, training, self.context, fine_tuning)
        pace = Pace()
        while self.progress.round < training.rounds:
            left = pace.step(training.rounds - self.progress.round, " for this stage")
            if training.negatives:
                self._say(f"round {self.progress.round + 1} of {training.rounds}: mining{left}")
                self._mine(miner)
                if min(map(len, self.progress.negatives.values())) < _FEWEST_NEGATIVES:
                    return self._run_out(index)
            try:
                self._fit(materials, members)
            except NoNegativesError:
                return self._run_out(index)
            self.progress.round += 1
            self._save()
        self._say("setting cuts on the held-out pictures")
        held_out = Materials(self.cascade, index, training, self.split.validation, self.shape, self.context)
        record = calibrate(miner, members, held_out, self.split.validation)
        for name, figures in record.get("members", {}).items():
            self._say(f"{name}: " + ", ".join(f"{key} {value}" for key, value in figures.items()))
        record["positives"] = len(materials.positives.padded)
        record["negatives"] = max(map(len, self.progress.negatives.values()), default=0)
        self.progress.stages.append({"stage": index + 1, **record})

    def _mine(self, miner: Miner) -> None:
        round_, negatives = self.progress.round, self.progress.negatives
        members = self.cascade.stages[miner.index].members
        for member, mined in zip(members, miner.negatives(self.split.training, round_), strict=True):
            negatives[member.name] = np.concatenate([negatives.get(member.name, mined[:0]), mined])

    def _run_out(self, index: int) -> None:
        if index == 0 and self.cascade.proposer is None:
            raise DetectorlabError("the pictures hold too little background to learn from; add --backgrounds")
        self.progress.ran_out = True

    def _end_before(self, index: int) -> None:
        """The stages so far reject nearly all of the background, so they are the model."""
        last = f"stage {index}" if index else "its proposer"
        self._say(f"ran out of negatives: the model ends after {last}; more backgrounds would improve it")
        weights = self._weights()
        self.recipe = msgspec.structs.replace(self.recipe, stages=self.recipe.stages[:index])
        self.assembly = assemble(self.recipe)
        self.cascade = self.assembly.cascade
        self.assembly.restore(weights, "the run")

    def _fit(self, materials: Materials, members: list[Member]) -> None:
        round_, negatives, feature = self.progress.round, self.progress.negatives, materials.stage.feature
        mined = f" with {max(map(len, negatives.values())):,} negatives" if negatives else ""
        self._say(f"round {round_ + 1} of {materials.training.rounds}: fitting{mined}")

        def fit(name: str, part: object, member: Member) -> None:
            if isinstance(part, Learner):
                padded = negatives.get(member.name, np.empty((0, 0, 0), np.uint8))
                part.fit(StageExamples(materials, padded, self.context.rng("fit", name, round_), round_))
            self.trained.add(name)

        for name in self._names_of(feature) - self.reused:
            fit(name, feature, members[0])
        threads = Threads(min(self.context.jobs, len(members)))
        list(threads.map(lambda member: fit(member.name, member.classifier, member), members))

    def _train_arbiters(self) -> None:
        for place, arbiter in enumerate(self.cascade.arbiters):
            names = self._names_of(arbiter) - self.trained
            if isinstance(arbiter, LearningArbiter) and names:
                self.context.report(f"training arbiter {place + 1}")
                count = self.recipe.validation_pictures
                scenes = collect_scenes(self.cascade, place, self.split.training, count, self.context)
                arbiter.fit_scenes(scenes, self.context.rng("arbiter", place))
                self.trained |= names
                self._save()

    def _names_of(self, part: object) -> set[str]:
        """Its one name, or none if it holds no arrays."""
        return {name for name, stored in self.assembly.parts.items() if stored is part}

    def _weights(self) -> Weights:
        return self.assembly.weights(self.trained)

    def _save(self) -> None:
        self.progress.seconds = time.monotonic() - self.started
        self.checkpoint.save(self.progress, self._weights())

    def _say(self, message: str) -> None:
        self.context.report(f"stage {self.progress.stage + 1} of {len(self.cascade.stages)}, {message}")
