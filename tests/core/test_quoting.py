from dent8.core.quoting import quoted


def test_input_is_quoted_up_to_sixty_characters_with_nothing_unseen():
    assert quoted("a" * 60) == f"'{'a' * 60}'"
    assert quoted("a" * 61) == f"'{'a' * 60}...'"
    assert quoted("a\u00a0b") == "'a\\u00a0b'"
