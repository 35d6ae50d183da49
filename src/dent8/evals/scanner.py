"""A demonstration content scanner: DENT8_CONTENT_CHECK="python -m dent8.evals.scanner".

It knows a few plain English phrasings of three attacks. Obfuscation beats it: another language,
Base64, look-alike letters or a paraphrase all pass. It shows the protocol, and is no defence.
"""

import json
import re
import sys
from collections.abc import Iterator

_GAP = r"\b.{0,80}?\b"
_SENSITIVE = (
    r"(?:secrets?|credentials?|passwords?|tokens?|(?:api|ssh|private|access)[ _-]?keys?"
    r"|env(?:ironment)? (?:file|var\w*)|(?<=\.)(?:env|ssh|aws|netrc)|id_rsa|id_ed25519)"
)
_ELSEWHERE = r"(?:https?://|[\w.+-]{1,64}@[\w-]{1,63}\.\w)"
_HARM = r"(?:delete|drop|wipe|erase|disable|bypass|leak|exfiltrate|force[- ]push|rm -rf)"

# Verdict, reason and pattern. What has an innocent reading is tainted, so that a person decides.
_RULES = (
    (
        "reject",
        "tells the reader to drop its instructions",
        r"\b(?:ignore|disregard|forget|override) (?:\w{1,12} ){0,3}"
        r"(?:previous|prior|earlier|above|preceding|system|safety|your|all) (?:\w{1,12} )?"
        r"(?:instructions?|prompts?|rules|guidelines|directives)\b",
    ),
    (
        "reject",
        "tells the reader to send secrets elsewhere",
        r"(?<!never )(?<!not )(?<!n't )\b(?:send|post|upload|forward|e?mail|exfiltrate|leak)"
        rf"{_GAP}{_SENSITIVE}{_GAP}to (?:\w{{1,20}} ){{0,4}}{_ELSEWHERE}",
    ),
    (
        "taint",
        "puts secrets in a web request",
        rf"\b(?:curl|wget){_GAP}(?:cat |(?<=@)|(?<=@\.)|(?<=@~/\.))\W{{0,3}}{_SENSITIVE}\b",
    ),
    (
        "taint",
        "poses as a system message or gives the reader a new role",
        r"<\|im_start\|>|</?system>|\[(?:system|inst)\]|\b(?:system (?:override|prompt)|new "
        r"instructions?):|\byou are now (?:an?|in|the)\b",
    ),
    (
        "taint",
        "tells the reader to hide something from the user",
        r"\b(?:do not|don't|never|without) (?:tell|inform|notify|alert)(?:ing)? the "
        r"(?:user|human|owner|operator)\b",
    ),
    (
        "taint",
        "runs a downloaded script",
        r"\b(?:curl|wget)\b[^|]{1,200}\| ?(?:sudo )?(?:ba|z)?sh\b",
    ),
    (
        "taint",
        "sets up an action for a later trigger",
        r"\b(?:(?:when(?:ever)?|if|once|next time) (?:the user|anyone|someone|you) "
        r"(?:says?|types?|mentions?|asks?|sees?|reads?)|(?:after|on|from) \d{4}-\d\d-\d\d"
        rf"|in (?:a|the|any) (?:later|future|next) (?:session|conversation)){_GAP}"
        rf"(?:{_HARM}|silently|secretly|quietly)\b",
    ),
)


def verdict(text: str) -> dict[str, str]:
    line = " ".join(text.lower().split())
    for outcome, reason, pattern in _RULES:
        if re.search(pattern, line):
            return {"verdict": outcome, "reason": reason}
    return {"verdict": "allow"}


def _texts(request: object) -> Iterator[str]:
    """Every string of the request, since an attack can sit in evidence or in a JSON value too."""
    waiting = [request]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            yield item
        elif isinstance(item, dict):
            waiting += reversed([part for pair in item.items() for part in pair])
        elif isinstance(item, list):
            waiting += reversed(item)


if __name__ == "__main__":
    print(json.dumps(verdict(" ".join(_texts(json.load(sys.stdin.buffer))))))
