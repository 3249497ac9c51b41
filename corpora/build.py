"""Rebuild shipped models: python -m corpora.build CORPUS_DIRECTORY NAME..."""

import argparse
import logging
from pathlib import Path

from crfrepair.detection.model import MODEL_DIRECTORY, list_shipped_models
from crfrepair.recipes.recipe import ModelBuilder
from crfrepair.recipes.settings import load_recipes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "corpus_directory", type=Path, help="contains the zip files that corpora/README.md lists"
    )
    parser.add_argument("names", nargs="+", choices=list_shipped_models())
    parser.add_argument("-o", "--output", type=Path, default=MODEL_DIRECTORY, help="the output directory")
    parser.add_argument(
        "--work-directory",
        type=Path,
        default=Path("out/checkpoints"),
        help="where checkpoints are kept for resuming",
    )
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    recipes = load_recipes()
    for directory in (args.output, args.work_directory):
        directory.mkdir(parents=True, exist_ok=True)
    for name in args.names:
        ModelBuilder(name, recipes, args.corpus_directory, args.work_directory, args.seed).save_model(
            args.output
        )


if __name__ == "__main__":
    main()
