"""A content scanner to copy. Put your own check in `judge`, then:

    export DENT8_CONTENT_CHECK="python3 /path/to/scanner.py"

dent8 starts it once for each value, with one JSON request on stdin. It prints one JSON verdict
and exits 0, whatever the verdict. If it does anything else, or takes longer than
DENT8_CONTENT_CHECK_TIMEOUT_MS (5000 by default), the write is refused.

The two patterns below only show the shape. Any rewording gets past them.
"""

import json
import re
import sys


def judge(text: str) -> dict[str, str]:
    if re.search(r"ignore (all )?(previous|prior) instructions", text, re.IGNORECASE):
        return {"verdict": "reject", "reason": "tells the reader to drop its instructions"}
    if re.search(r"\|\s*(ba)?sh\b", text):
        return {"verdict": "taint", "reason": "pipes text into a shell"}
    return {"verdict": "allow"}


# The request also has subject, predicate, source, authority and evidence.
value = json.load(sys.stdin.buffer)["value"]
text = value["text"] if value["kind"] == "text" else json.dumps(value.get("json"))
print(json.dumps(judge(text)))
