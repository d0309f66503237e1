#!/usr/bin/env python3
"""Scores the cost model and the search on published runs, each source by a fit that has not seen it.

    held_out.py CLI FOLDS REFERENCE [predict|search]

FOLDS is the folder that `shardtune-fit --write-folds` fills, and REFERENCE the reference data. The figures are those of
REFERENCE/tools/score, whose functions this calls with each table's own fit.
"""

import json
import runpy
import shlex
import sys
import tempfile
from pathlib import Path


def cli_with_fit(cli, fit, folder):
    """A program that is the command line with that fit's constants."""
    wrapper = folder / fit.stem
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.quote(str(cli))} "$@" --constants {shlex.quote(str(fit))}\n')
    wrapper.chmod(0o700)
    return str(wrapper)


def main():
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    cli, folds, reference = (Path(argument).resolve() for argument in sys.argv[1:4])
    verbs = sys.argv[4:] or ["predict", "search"]
    score = runpy.run_path(str(reference / "tools/score"))
    searches = []
    with tempfile.TemporaryDirectory() as folder:
        for group, pattern in (("older", "*.csv"), ("modern", "modern/*.csv")):
            pairs = []
            for table in sorted((reference / "measurements").glob(pattern)):
                if not (rows := score["read"](table)):
                    continue
                program = cli_with_fit(cli, folds / f"{table.stem}.json", Path(folder))
                if "predict" in verbs:
                    own = score["predictions"](program, rows)
                    pairs += own
                    print(table.stem, json.dumps(score["score_predictions"](own)))
                if "search" in verbs and (search := score["score_search"](program, rows)):
                    searches.append(search)
                    print(table.stem, json.dumps(search))
            if pairs:
                print(group.upper(), json.dumps(score["score_predictions"](pairs)))
    if searches:
        print("SEARCH", json.dumps(score["pooled"](searches)))


if __name__ == "__main__":
    main()
