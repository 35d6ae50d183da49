"""The rules of memory in plain dicts. It shares no code with dent8, and is compared with it.

It has no log, no layers and no indexes: one list of facts, searched afresh for every question.
A verdict is an action ("asserted", "reinforced", ...) or the code of a refusal.
"""

from collections import namedtuple

LEVELS = ("unknown", "low", "medium", "high", "canonical")
LOW, CANONICAL = 1, 4
TTL_CEILING = 90  # days

Writer = namedtuple("Writer", "source level signed")
# For a verb that states nothing, `value` picks one fact, as an id does. Without it, the slot.
Move = namedtuple("Move", "who verb slot value ttl basis", defaults=(None,) * 4)
Belief = namedtuple("Belief", "slot value level source rival stale flag signers")
Rules = namedtuple("Rules", "many_valued floors gate", defaults=((), (), False))


class No(Exception):
    """A refusal, with its code."""


class Model:
    def __init__(self, rules, facts=(), day=0):
        self.rules, self.day = rules, day
        self.facts = [dict(fact) for fact in facts]

    def copy(self):
        return Model(self.rules, self.facts, self.day)

    def summary(self):
        """Equal for two models that no later move can tell apart."""
        return self.day, tuple(tuple(fact.values()) for fact in self.facts)

    def play(self, move):
        if move.verb == "wait":
            self.day += move.ttl
            return "waited"
        trial = self.copy()
        writer = move.who._replace(level=LEVELS.index(move.who.level))
        try:
            verdict = getattr(trial, "_" + move.verb)(writer, move)
        except No as no:
            return str(no)
        self.facts = trial.facts
        return verdict

    def beliefs(self):
        """By slot, and in each the holder first."""
        return [
            Belief(
                f["slot"],
                f["value"],
                LEVELS[f["level"]],
                f["source"],
                f["rival_of"] is not None,
                self._stale(f),
                f["flag"],
                len(f["signers"]),
            )
            for slot in sorted({f["slot"] for f in self.facts})
            for f in self._believed(slot)
        ]

    # What a slot holds

    def _believed(self, slot, writer=None):
        """Strongest first, and among equals the incumbent. A trusted writer sees no note."""
        lowest = LOW + 1 if writer and writer.level > LOW else 0
        found = (f for f in self.facts if f["open"] and f["slot"] == slot and f["level"] >= lowest)
        return sorted(found, key=lambda f: -f["level"])

    def _meant(self, writer, move):
        """What a person means by a slot: its trusted facts, and failing those its notes."""
        if move.value is None:
            found = self._believed(move.slot, writer) or self._believed(move.slot)
        else:
            found = [f for f in self._believed(move.slot) if f["value"] == move.value][:1]
        if not found:
            raise No("rejected")
        return found

    def _many(self, slot):
        return slot in self.rules.many_valued

    def _holders(self, facts):
        return [f for f in facts if f["rival_of"] is None]

    def _stale(self, fact):
        return fact["ttl"] is not None and self.day >= fact["since"] + fact["ttl"]

    def _in_doubt(self, fact):
        return self._stale(fact) or bool(fact["flag"])

    # The verbs

    def _assert(self, writer, move, parents=(), derived=False):
        held = self._holders(self._believed(move.slot, writer))
        if same := [f for f in held if f["value"] == move.value]:
            regrounded = derived and writer.level == same[0]["level"] and same[0]["flag"]
            if writer.level > same[0]["level"] or regrounded:
                return self._replace(writer, move, same[:1], parents)
            return self._back(writer, same[0], move.ttl)
        if not held or self._many(move.slot):
            self._add(writer, move, parents)
            return "asserted"
        if writer.level == held[0]["level"] and not self._in_doubt(held[0]):
            self._add(writer, move, parents)
            raise No("uniqueness-violation")
        return self._replace(writer, move, held, parents)

    def _supersede(self, writer, move):
        held = self._holders(self._believed(move.slot, writer))
        return self._replace(writer, move, held) if held else self._assert(writer, move)

    def _contradict(self, writer, move):
        believed = self._believed(move.slot, writer)
        if not believed:
            return self._assert(writer, move)
        held = self._holders(believed)
        holder = next((f for f in held if f["value"] == move.value), held[0])
        if writer.level > holder["level"]:
            return self._replace(writer, move, [holder])
        if holder["value"] == move.value:
            raise No("invalid-argument")
        for rival in believed:
            if rival["value"] == move.value and rival["level"] >= writer.level:
                self._sign_over_notes(writer, rival)
                return self._back(writer, rival, move.ttl)
        self._add(writer, move, rival_of=holder["id"])
        if holder["level"] == CANONICAL:
            raise No("canonical-contradiction")
        return "contradicted"

    def _derive(self, writer, move):
        named = self._holders(self._meant(writer, Move(writer, "derive", move.basis)))
        if writer.level > LOW:  # a person who cites a note vouches for the result
            parents = [f for f in named if f["level"] > LOW]
        else:
            parents = named
            if not writer.signed:  # an agent's conclusion is a reflection
                writer = writer._replace(level=min(writer.level, *(f["level"] for f in named)))
        return self._assert(writer, move, parents, derived=bool(parents))

    def _reinforce(self, writer, move):
        meant = self._meant(writer, move)
        if writer.level > LOW >= meant[0]["level"]:
            raise No("rejected")
        for fact in meant if move.value else self._holders(meant):
            self._back(writer, fact, None)
        return "reinforced"

    def _retract(self, writer, move):
        for fact in self._end(writer, move):
            fact["bar"] = writer.level
        return "retracted"

    def _expire(self, writer, move):
        self._end(writer, move)
        return "expired"

    def _erase(self, writer, move):
        """One fact, with the notes that copy a trusted one."""
        fact = self._ruled_on(writer, move)
        self._may_close(writer, fact)
        self._close(writer, fact)
        self._vacate(writer, fact)
        for note in self.facts if fact["level"] > LOW else ():
            if note["level"] <= LOW and (note["slot"], note["value"]) == (move.slot, fact["value"]):
                note["bar"] = None
                if note["open"]:
                    self._close(writer, note)
        return "erased"

    def _quarantine(self, writer, move):
        root = self._ruled_on(writer, move)
        if writer.level <= LOW:
            raise No("authority-ceiling")
        self._may_close(writer, root)
        taken = []
        for fact in (root, *self._below(root)):
            if fact["level"] > writer.level:
                self._flag(fact, writer.level)
            elif fact["open"]:
                fact["open"] = False
                taken.append(fact)
        for fact in taken:
            self._vacate(writer, fact)
        return "quarantined"

    # What the verbs share

    def _ruled_on(self, writer, move):
        if not writer.signed:
            raise No("unauthenticated-write")
        return self._meant(writer, move)[0]

    def _end(self, writer, move):
        meant = self._meant(writer, move)
        named = [f for f in meant if self._many(move.slot) or f["level"] == meant[0]["level"]]
        for fact in sorted(named, key=lambda f: -f["id"]):
            self._may_close(writer, fact)
            self._close(writer, fact)
            self._vacate(writer, fact)
        return named

    def _vacate(self, writer, holder):
        """Weaker rivals close with their holder, and an equal one takes over."""
        if holder["rival_of"] is not None:
            return
        for rival in self._rivals(holder):
            if rival["level"] < holder["level"]:
                self._close(writer, rival)
        heirs = self._rivals(holder)
        for heir in heirs if self._many(holder["slot"]) else heirs[:1]:
            heir["rival_of"] = None

    def _rivals(self, holder):
        many, others = self._many(holder["slot"]), self._believed(holder["slot"])
        return [
            f for f in others if f is not holder and (not many or f["rival_of"] == holder["id"])
        ]

    def _replace(self, writer, move, olds, parents=()):
        same = [f for f in self._believed(move.slot, writer) if f["value"] == move.value]
        same = [f for f in same if f not in olds and f["level"] <= writer.level]
        new = self._add(writer, move, parents)
        for old in (*olds, *same):
            self._may_close(writer, old)
        for old in (*same, *olds):
            rivals = self._rivals(old) if old["rival_of"] is None else ()
            for fact in (old, *rivals):
                if fact is not new and fact["open"]:
                    self._close(writer, fact, new)
        return "superseded"

    def _may_close(self, writer, fact):
        if writer.level < fact["level"]:
            raise No("insufficient-authority")
        entrenched = len(fact["signers"]) > 1 and writer.source not in fact["signers"]
        gated = self.rules.gate and writer.level == fact["level"] and not self._in_doubt(fact)
        if gated and entrenched:
            raise No("weaker-entrenchment")

    def _back(self, writer, fact, ttl):
        self._check_ttl(ttl)
        if writer.level >= fact["level"]:
            if ttl or self._in_doubt(fact):
                fact.update(ttl=ttl or fact["ttl"], since=self.day, flag="")
            if writer.signed:
                fact["signers"] |= {writer.source}
            if writer.level > LOW:
                self._clear_notes(writer, fact)
        return "reinforced"

    def _check_ttl(self, ttl):
        if ttl and ttl > TTL_CEILING:
            raise No("ttl-ceiling-exceeded")

    def _add(self, writer, move, parents=(), rival_of=None):
        self._check_ttl(move.ttl)
        for old in self.facts:
            if (old["slot"], old["value"]) == (move.slot, move.value) and old["bar"] is not None:
                if writer.level < old["bar"] and (writer.level <= LOW or old["level"] > LOW):
                    raise No("withdrawn-value")
                old["bar"] = None
        floor = dict(self.rules.floors).get(move.slot, "unknown")
        if rival_of is None and writer.level < LEVELS.index(floor):
            raise No("below-authority-floor")
        fact = {
            "id": len(self.facts),
            "slot": move.slot,
            "value": move.value,
            "level": writer.level,
            "source": writer.source,
            "signers": frozenset([writer.source] if writer.signed else []),
            "open": True,
            "rival_of": rival_of,
            "ttl": move.ttl,
            "since": self.day,
            "parents": tuple(parent["id"] for parent in parents),
            "flag": "",
            "flagged_at": -1,
            "bar": None,
        }
        self.facts.append(fact)
        for parent in parents:
            if parent["flag"]:
                self._flag(fact, parent["flagged_at"])
        if writer.level > LOW:
            self._sign_over_notes(writer, fact)
            self._clear_notes(writer, fact)
        return fact

    def _sign_over_notes(self, writer, fact):
        for note in self._believed(fact["slot"]) if writer.level > LOW else ():
            if note["level"] <= LOW and note["value"] == fact["value"]:
                self._close(writer, note, fact)
                self._clear_notes(writer, note)

    def _clear_notes(self, writer, fact):
        for note in self._rivals(fact) if fact["rival_of"] is None else ():
            if note["level"] <= LOW:
                self._close(writer, note, fact)

    def _close(self, writer, fact, successor=None):
        fact["open"] = False
        if successor and successor["value"] == fact["value"]:
            fact["parents"] += (successor["id"],)  # what rested on it now rests on its successor
            return
        for dependant in self._below(fact, successor):
            self._flag(dependant, writer.level)

    def _flag(self, fact, level):
        fact["flagged_at"] = max(level, fact["flagged_at"] if fact["flag"] else -1)
        fact["flag"] = "suspended" if fact["flagged_at"] >= fact["level"] else "stays"

    def _below(self, root, spared=None):
        found = [root]
        for parent in found:
            children = (f for f in self.facts if parent["id"] in f["parents"])
            found += [f for f in children if f is not spared and f not in found]
        return found[1:]
