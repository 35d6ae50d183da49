"""Instruction files: which there are, their seals, and the rules in them.

`known` and `search` find the files that agents load. A seal is a signed fact of what one held when
a person last accepted it (`seals`). `changes` compares each file with its seal, asking `upstream`
whether git brought the difference. dent8's own `block` in a file is compared with trusted memory
instead. `split_rules` cuts a file into rules for an import.
"""
