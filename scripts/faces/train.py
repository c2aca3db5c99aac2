"""Trains a recipe on a pack that pack.py wrote.

Example: python scripts/faces/train.py faces --recipe scripts/faces/verifier.toml --init start.npz -o best.npz
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

from packs import open_pack

from detectorlab.cascade.loading import read_model
from detectorlab.executors import open_executor
from detectorlab.recipes import read_recipe
from detectorlab.training.corpus import Context
from detectorlab.training.trainer import train


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pack", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--recipe", default="conv-cascade")
    parser.add_argument("--init", type=read_model, metavar="MODEL", help="start from its networks")
    parser.add_argument("--rename", nargs=2, metavar=("OLD", "NEW"), help="start the part NEW from OLD of --init")
    parser.add_argument("--reuse", type=read_model, metavar="MODEL", help="take its networks as they are")
    parser.add_argument("--only", nargs="+", metavar="PART", help="reuse only these")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()

    def report(message: str) -> None:
        print(time.strftime("[%H:%M:%S]"), message, flush=True)

    recipe, dataset = read_recipe(options.recipe), open_pack(options.pack)
    init, reuse = options.init, options.reuse
    if options.rename:
        old, new = options.rename
        init = replace(init, weights={new: init.weights[old]})
    if options.only:
        reuse = replace(reuse, weights={name: reuse.weights[name] for name in options.only})
    with open_executor(options.jobs, processes=True) as executor:
        context = Context(options.seed, options.jobs, report, executor, colour=True)
        train(recipe, dataset, options.output, context, reuse, init)


if __name__ == "__main__":
    main()
