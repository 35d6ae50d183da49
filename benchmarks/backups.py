"""Time and peak memory of backup and export, on a log of notes at two sizes a factor of ten apart.

python benchmarks/backups.py [ENTRIES]
"""

from scaling import main

if __name__ == "__main__":
    main(["backup out", *(f"export --format {kind} out" for kind in ("jsonl", "parquet", "prov"))])
