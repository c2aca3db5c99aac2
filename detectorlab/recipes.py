"""Recipes: TOML files that name a detector's parts and say how to train them."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from detectorlab.core.files import explaining
from detectorlab.core.windows import BoxSetting, Count, Natural, Rescan, Share, WindowSetting
from detectorlab.discovery.registry import installed
from detectorlab.errors import DetectorlabError

Settings = dict[str, Any]


class Training(Struct, forbid_unknown_fields=True, omit_defaults=True, frozen=True):
    """How one stage is trained. docs/recipes.md explains each setting."""

    rounds: Count = 3
    negatives: Natural = 10_000
    pictures: Count = 500
    mine: Literal["hardest", "any"] = "hardest"
    mine_every: Count = 1
    mine_from: Annotated[float, Meta(ge=6)] | None = None
    background_iou: Share = 0.12
    slack: Annotated[float, Meta(ge=0)] = 0.0
    shift: Annotated[float, Meta(ge=0, le=0.5)] = 0.03
    zoom: Annotated[float, Meta(ge=1, le=2)] = 1.1
    jitter: Literal["even", "peaked"] = "even"
    rotation: Annotated[float, Meta(ge=0, le=180)] = 10.0
    sideways: Share = 0.0
    mirror: bool = True
    degrade: Share = 0.5
    restyle: Share = 0.0
    occlude: Share = 0.0
    truncate: Share = 0.0
    box_shape: Literal["own", "usual"] = "own"
    plain_boxes: Literal["use", "skip", "realign"] = "use"
    keep: Share | None = None
    pass_rate: Share | None = None


class StageRecipe(Struct, forbid_unknown_fields=True, omit_defaults=True):
    feature: Settings
    members: Annotated[list[Settings], Meta(min_length=1)]
    window: WindowSetting | None = None
    box: BoxSetting | None = None
    merge: list[Settings] = []
    rescan: Rescan | None = None
    carry: Annotated[float, Meta(ge=0)] = 0.0
    training: Training = Training()

    def __post_init__(self) -> None:
        if self.window is None and (self.box or self.merge or self.rescan):
            raise ValueError("`box`, `merge` and `rescan` need the stage to have its own `window`")


class Recipe(Struct, forbid_unknown_fields=True, omit_defaults=True):
    scanner: Settings | None = None
    proposer: Settings | None = None
    stages: list[StageRecipe] = msgspec.field(name="stage", default_factory=list)
    merge_each: list[Settings] = []
    arbiter: list[Settings] = []
    colour: bool = False
    label: str | None = None
    adapt: Literal["none", "box", "window"] = "box"
    min_size: Annotated[float, Meta(gt=0)] | None = None
    min_share: Annotated[float, Meta(gt=0, le=1)] | None = None
    threshold: float | None = None
    sure: float | None = None
    false_per_megapixel: Annotated[float, Meta(ge=0)] | None = None
    validation_pictures: Count = 2000

    def __post_init__(self) -> None:
        if (self.scanner is None) == (self.proposer is None):
            raise ValueError("it needs either a `scanner` or a `proposer`")
        if self.scanner is not None and not self.stages:
            raise ValueError("a `scanner` needs a `stage` to judge its windows")
        if self.scanner is not None and self.stages[0].window is not None:
            raise ValueError("the first stage takes its `window` from the scanner")
        if self.proposer is not None and self.stages and self.stages[0].window is None:
            raise ValueError("the first stage after a `proposer` needs its own `window`")


def parse_recipe(table: Settings, source: object) -> Recipe:
    _refuse_proposer_as_feature(table, source)
    try:
        return msgspec.convert(table, Recipe)
    except msgspec.ValidationError as error:
        raise DetectorlabError(f"recipe {source}: {error}") from error


def _refuse_proposer_as_feature(table: Settings, source: object) -> None:
    proposers = set(installed().names("proposer")) - set(installed().names("feature"))
    match table:
        case {"stage": [{"feature": {"use": str(name)}}, *_]} if name in proposers:
            raise DetectorlabError(
                f"recipe {source}: {name!r} is a proposer, not a feature; delete `scanner` and the first [[stage]], "
                f'and write proposer = {{ use = "{name}" }} with that feature\'s settings'
            )


def read_recipe(name_or_path: str | os.PathLike[str]) -> Recipe:
    path = _locate(os.fspath(name_or_path), Path())
    return parse_recipe(_read_table(path, ()), path)


def _locate(name: str, folder: Path) -> Path:
    if name.lower().endswith(".toml") or (name not in installed().names("detector") and (folder / name).is_file()):
        return folder / name
    recipe = installed().listing(name).recipe
    if recipe is None:
        raise DetectorlabError(f"{name!r} is not made from a recipe, so it cannot be trained here")
    return recipe


def _read_table(path: Path, derived: tuple[Path, ...]) -> Settings:
    """The file's keys, over those of the recipe that it names as its `base`."""
    if path.resolve() in derived:
        raise DetectorlabError(f"recipe {path} is its own base")
    with explaining(f"read recipe {path}"):
        content = path.read_bytes()
    try:
        table = tomllib.loads(content.decode("utf-8-sig"))
    except ValueError as error:
        raise DetectorlabError(f"recipe {path} is not TOML in UTF-8: {error}") from error
    if "base" not in table:
        return table
    base = _locate(str(table.pop("base")), path.parent)
    inherited = _read_table(base, (*derived, path.resolve()))
    if isinstance(table.get("stage"), list) and isinstance(inherited.get("stage"), list):
        for own, theirs in zip(table["stage"], inherited["stage"], strict=False):
            if isinstance(own, dict) and isinstance(theirs, dict):
                own.setdefault("training", theirs.get("training", {}))
    if table.keys() & {"scanner", "proposer"}:  # Either replaces the other.
        inherited = {key: value for key, value in inherited.items() if key not in ("scanner", "proposer")}
    return inherited | table
