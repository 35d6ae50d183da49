"""The rules that only the notes need. Nothing trusted imports them."""
