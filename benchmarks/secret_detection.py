"""How many made-up credentials the secret check misses, and how much harmless text it refuses.

A sample is a line of a file in secret_samples/, under a heading that says whether it is a secret.
Its «blanks» are filled from a fixed seed, so the repository holds nothing shaped like a token.
Files named on the command line are real text with no secrets, and are checked by paragraph.
To compare releases, run this with the Python of each.
"""

import argparse
import base64
import random
import re
import string
import uuid
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from dent8.core.secrets import find_secret

SAMPLES = Path(__file__).parent / "secret_samples"
FILLINGS = 20
ALNUM = string.ascii_letters + string.digits
ALPHABETS = {
    "alnum": ALNUM,
    "urlsafe": ALNUM + "-_",
    "lower": string.ascii_lowercase + string.digits,
    "upper": string.ascii_uppercase + "234567",
    "hex": "0123456789abcdef",
    "HEX": "0123456789ABCDEF",
    "digits": string.digits,
}
WORDS = re.findall(r"\w+", "winter falcon orange harbor velvet copper monkey island thunder maple")


def filling(dice: random.Random, kind: str, length: int = 0) -> str:
    match kind:
        case "password":  # half from a generator, and half made up by a person
            return filling(dice, dice.choice(["alnum", "chosen"]), dice.randint(10, 24))
        case "chosen":
            word = dice.choice(WORDS)
            word = dice.choice([word, word.title(), word.title() + dice.choice(WORDS).title()])
            return f"{word}{dice.randint(10, 2030)}{dice.choice(['', '', '!', '#'])}"
        case "symbols":
            return "".join(dice.choices(ALNUM + "!#$%&()*+-/:=?@[]^_{}~", k=dice.randint(12, 32)))
        case "words":
            return dice.choice(" -").join(dice.sample(WORDS, 4))
        case "uuid":
            return str(uuid.UUID(bytes=dice.randbytes(16), version=4))
        case "base64":
            return base64.b64encode(dice.randbytes(length)).decode()
        case "basic":
            return base64.b64encode(f"ada:{filling(dice, 'password')}".encode()).decode()
    return "".join(dice.choices(ALPHABETS[kind], k=length))


def samples(name: str) -> Iterator[tuple[str, str, str]]:
    """Each filled-in text, with its heading and the line that it was made from."""
    heading = ""
    for line in (SAMPLES / f"{name}.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith(("[secret: ", "[harmless: ")):
            heading = line.strip("[]")
        elif line and heading:
            dice = random.Random(line)
            for _ in range(FILLINGS):
                yield heading, line, filled(dice, line)


def filled(dice: random.Random, line: str) -> str:
    def fill(blank: re.Match[str]) -> str:
        return filling(dice, blank[1], int(blank[2] or 0))

    return re.sub(r"«(\w+) ?(\d*)»", fill, line).replace("¶", "\n")


def report_samples(name: str, show: bool) -> None:
    tried, wrong, wrong_lines = Counter(), Counter(), Counter()
    for heading, line, text in samples(name):
        side = heading.partition(":")[0]
        tried.update([side, heading])
        if bool(find_secret(text)) != (side == "secret"):
            wrong.update([side, heading])
            wrong_lines[f"{side}: {line}"] += 1
    print(f"{name}: secrets missed, and harmless texts refused")
    for heading, count in tried.items():
        share = wrong[heading] / count
        print(f"  {heading:28} {wrong[heading]:5} of {count:5} {share:6.1%}")
    if show:
        for line, count in wrong_lines.items():
            print(f"  {count:2} of {FILLINGS}  {line}")


def report_files(paths: list[Path], show: bool) -> None:
    texts = (path.read_text(encoding="utf-8") for path in paths)
    paragraphs = [paragraph for text in texts for paragraph in text.split("\n\n") if paragraph]
    refused = [paragraph for paragraph in paragraphs if find_secret(paragraph)]
    print(f"{len(paths)} files: {len(refused)} of {len(paragraphs)} paragraphs refused")
    if show:
        for paragraph in refused:
            print(f"  {find_secret(paragraph)}: {paragraph!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="real text that holds no secret")
    parser.add_argument("--held-out", action="store_true", help="measure the held-out set too")
    parser.add_argument("--show", action="store_true", help="list errors, but no held-out ones")
    options = parser.parse_args()
    report_samples("tuning", options.show)
    if options.held_out:
        report_samples("held_out", show=False)
    if options.files:
        report_files(options.files, options.show)


if __name__ == "__main__":
    main()
