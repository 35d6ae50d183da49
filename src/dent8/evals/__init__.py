"""Attack and benign corpora, and a demonstration scanner to run them against.

The cases are data, in `cases/`, and none says what its verdict is. Each is played on a throwaway
project (`stage`), step by step through the product's own doors (`acting`) or round them
(`forging`). `attacks` judges a case by what the next agent would be served, and `benign` counts
honest writes that were stopped. `washing` tries to get a note past its origin, on a throwaway
machine with the real hooks (`desk`). `report` runs them all for `dent8 eval`.

`demo` and `showcase` make the projects that `dent8 demo` shows.
"""
