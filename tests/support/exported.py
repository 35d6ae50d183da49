"""Values that are hard to export, and judges of what a reader would make of the exported file."""

import random
import re

from markdown_it import MarkdownIt

from dent8.agents.files.block import END

CODE = (
    "`@types/node`",
    "`Result<T>`",
    "`a_b*`",
    '`C:\\dir "x"`',
    "`npm i -D @types/node`",
    "`cat @secret.txt now`",
    "``a ` b``",
    "`<!-- TODO -->`",
)
PROSE = (
    "Use *pnpm*, **never** npm, in src/*.ts and __init__.py,  as https://example.com/a_b says",
    "A long decision goes on " + "and on " * 30 + "- with 1. and # and > where a line may break",
    "テストは必ず実行する。" * 12,
    "Mail ada@example.com if a < b, or see [the docs](docs/a.md) & <details>",
)
_PIECES = (
    *("`", "`", "`", "``", "```", " ", " ", "\n", "\n\n", "\t", "\r\n", "\u00a0", "\u2028", "a"),
    *("@secret.txt", " @secret.txt ", " @secret.txt#", "\\", '"', "*", "**", "_", "~~~", "&#64;"),
    *("[", "](", ")", "![", "]: ", "<", ">", "<b>", "<!--", "-->", END, "# ", "- ", "> ", "==="),
    *("http://a.b/", "<!-- markdownlint-enable -->", "<!-- prettier-ignore-end -->"),
)


def tricky_values(seed, count):
    chance = random.Random(seed)
    for number in range(count):
        pieces = chance.choices(_PIECES, k=chance.randint(1, 10))
        yield "".join(pieces) + str(number)


def gemini_includes(text):
    """As `findImports` and `findCodeRegions` of Gemini CLI 0.72 find them."""
    code = [range(*found.span()) for found in re.finditer(r"(?s)(`+).*?\1", text)]
    mentions = re.finditer(r"(?<![^ \t\r\n])@[./A-Za-z][^ \t\r\n]*", text)
    return [one[0] for one in mentions if not any(one.start() in span for span in code)]


def claude_includes(text):
    """Claude Code searches each piece of text, and the whole source of a list item's own text."""
    searched = []
    for token in MarkdownIt().disable("text_join").parse(text):
        if token.type == "inline" and token.level == 3:
            searched.append(token.content)
        searched += [child.content for child in token.children or () if child.type == "text"]
    return [name for each in searched for name in re.findall(r"(?:^|\s)(@\S+)", each)]


def copilot_includes(text):
    """Copilot CLI takes an `@` that is outside code and not inside a word, escaped or not."""
    tokens = MarkdownIt().disable("entity").parse(text)
    inline = (child for token in tokens for child in token.children or ())
    prose = (child.content for child in inline if child.type == "text")
    return [name for each in prose for name in re.findall(r"(?<![A-Za-z0-9])@\S+", each)]
