"""Write the API reference to a folder, from the docstrings: `python docs/build_api.py FOLDER`."""

import sys
from pathlib import Path

import pdoc
import pdoc.render

import gtnrec

MODULES = "gtnrec", "gtnrec.comparison.result", "gtnrec.nn", "gtnrec.adapters.implicit"

if __name__ == "__main__":
    vars(gtnrec)["Recommender"] = gtnrec.Recommender  # it loads at first use, which pdoc does not trigger
    pdoc.render.configure(docformat="numpy", show_source=False)
    pdoc.pdoc(*MODULES, output_directory=Path(sys.argv[1]))
