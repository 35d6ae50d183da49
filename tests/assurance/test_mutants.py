"""`make mutants` takes too long for CI, so this checks that it still fits the source."""

from assurance import mutants


def test_every_test_that_it_names_exists():
    assert [name for name in mutants.TESTS if not (mutants.ROOT / name).exists()] == []


def test_it_loads_the_rules_in_a_package_within_a_package():
    loaded = {file for file, _ in mutants.loaded_functions()}

    assert str(mutants.ROOT / "src/dent8/core/notes/fold.py") in loaded
