"""Stands in for an embedding model: texts are near when they share words."""

import re
import zlib

DIMENSIONS = 256


def bag_of_words(text):
    vector = [0.0] * DIMENSIONS
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1.0
    return vector
