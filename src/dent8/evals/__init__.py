"""Attack and benign corpora, and a demonstration scanner to run them against."""
