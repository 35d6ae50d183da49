"""Checks a backup's hashes, bodies and signatures without dent8, by docs/reference/format.md.

    python verify_backup.py FILE PROJECT_ID

It needs `cryptography`, and ssh-keygen for signatures that an agent or a security key made. It does
not judge verdicts, or who may grant what: `dent8 verify` does.
"""

import base64
import hashlib
import hmac
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

FORMATS = (1, 2)
LEVELS = ["unknown", "low", "medium", "high", "canonical"]


def need(condition, fault):
    if not condition:
        raise ValueError(fault)


def canonical(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def frame(tag, value):
    data = canonical(value)
    return tag.encode() + b"\0" + len(data).to_bytes(8, "big") + data


def check_signature(key, message, signature):
    form, encoded = signature.split(":")
    if form == "ed25519" and key.startswith("ssh-ed25519 "):
        point = base64.b64decode(key.split()[1])[-32:]
        Ed25519PublicKey.from_public_bytes(point).verify(base64.b64decode(encoded), message)
        return
    need(form == "sshsig", "a signature has an unknown form")
    with tempfile.TemporaryDirectory() as folder:
        armoured = f"-----BEGIN SSH SIGNATURE-----\n{encoded}\n-----END SSH SIGNATURE-----\n"
        Path(folder, "sig").write_text(armoured)
        Path(folder, "keys").write_text("signer {} {}\n".format(*key.split()))
        command = ["ssh-keygen", "-Yverify", "-fkeys", "-Isigner", "-ndent8", "-ssig"]
        ran = subprocess.run(command, cwd=folder, input=message, capture_output=True)
    need(ran.returncode == 0, "a signature is wrong")


class Log:
    def __init__(self, project):
        self.project, self.size, self.link, self.head, self.at = project, 0, b"\0", None, 0
        self.grants, self.ids, self.awaited, self.missing = {}, set(), {}, set()
        self.format = None

    def add_entry(self, line):
        entry, data = line["entry"], canonical(line["entry"])
        write, stamp, status = entry["write"], entry["stamp"], entry["verdict"]["status"]
        need(entry["v"] == write["v"] and write["v"] in FORMATS, "the format is unknown")
        kinds = [event["kind"] for event in write["events"]] if status == "accepted" else []
        if self.size == 0 or (kinds[:1] == ["project.upgraded"] and write["v"] > self.format):
            self.format = write["v"]
        need(write["v"] == self.format, "a write is not in the project's format")
        need(stamp["position"] == self.size, "an entry is out of place")
        digest = hashlib.sha256(b"\0\1" + len(data).to_bytes(8, "big") + data + self.link).digest()
        need(digest.hex() == line["hash"], "an entry's hash is wrong")
        message = frame("dent8.event-attestation.v1", write)
        write_id = hashlib.sha256(message).hexdigest()
        need(write_id not in self.ids, "a write is repeated")
        need((write["project"] if self.size else write_id) == self.project, "another project")
        chained = self.size == 0 or ("prev" in write and status != "refused")
        if self.size == 0:
            self.govern(write)
        self.check_signer(entry, message, write["at"] if chained else stamp["recorded_at"])
        if chained:
            in_order = write["at"] >= self.at or (
                self.format > 1 and kinds == ["project.clock_set"]
            )
            need(write.get("prev") == self.head and in_order, "the chain is broken")
            need(LEVELS.index(write["authority"]) > 1, "a low write is in the trusted chain")
            self.head, self.at = write_id, write["at"]
            if status == "accepted":
                self.govern(write)
        self.await_bodies(write, stamp, status == "accepted")
        self.ids.add(write_id)
        self.size, self.link = self.size + 1, b"\1" + digest

    def check_signer(self, entry, message, at):
        grant = self.grants.get(entry["write"]["source"])
        level = LEVELS.index(entry["write"]["authority"])
        if "signature" not in entry:
            need(level <= 1 and grant is None, "a write needs a signature")
            return
        need(grant and at < grant.get("expires_at", at + 1), "a signer has no grant in force")
        need(level <= LEVELS.index(grant["ceiling"]), "a write is above its grant")
        check_signature(grant["key"], message, entry["signature"])

    def govern(self, write):
        for event in write["events"]:
            if event["kind"] == "identity.granted":
                self.grants[event["source"]] = dict(event)
            elif event["kind"] == "identity.rotated":
                self.grants[event["source"]]["key"] = event["key"]
            elif event["kind"] == "identity.revoked":
                self.grants[event["source"]]["expires_at"] = 0

    def await_bodies(self, write, stamp, accepted):
        self.missing.update(fact for _, fact in self.awaited.values())
        self.awaited, named = {}, {name: write[name] for name in ("authority", "nonce", "source")}
        for index, event in enumerate(write["events"]):
            if "body" in event:
                own = hashlib.sha256(frame("dent8.fact.v1", {**named, "event": event})).hexdigest()
                self.awaited[index] = event["body"], event.get("fact", own) if accepted else own
            if event["kind"] == "fact.erased" and accepted:
                self.missing -= {event["fact"], *stamp.get("twins", ())}

    def add_body(self, line):
        salt, message = bytes.fromhex(line["salt"]), frame("dent8.body.v1", line["body"])
        committed, _ = self.awaited.pop(line["event"])
        need(hmac.digest(salt, message, "sha256").hex() == committed, "a body has been changed")


def verify(path, project):
    log = Log(project)
    with open(path, encoding="utf-8-sig", newline="\n") as file:
        lines = (json.loads(text) for text in file if text.strip())
        need((line := next(lines, None)) == {"kind": "dent8.log", "v": 1}, "it is not a backup")
        for line in lines:
            if line["kind"] != "end":
                {"entry": log.add_entry, "body": log.add_body}[line["kind"]](line)
    need(log.size and line == {"kind": "end", "entries": log.size}, "it is cut short")
    need(not (log.missing or log.awaited), "a body is missing, and was not erased")
    return f"Verified {log.size} entries. The newest trusted write is {log.head}."


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        print(verify(*sys.argv[1:]))
    except InvalidSignature:
        sys.exit("Not verified: a signature is wrong.")
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as fault:
        sys.exit(f"Not verified: {fault!a}")
