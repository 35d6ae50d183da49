"""Time and peak memory of whatif, on a log of notes at two sizes a factor of ten apart.

python benchmarks/whatif.py [ENTRIES]
"""

from scaling import main

if __name__ == "__main__":
    # The first removes no write, so it folds them all. The second removes every note.
    knobs = ["--confidence-floor 1", "--distrust source:agent", "--each-source"]
    main([f"whatif {knob}" for knob in knobs])
