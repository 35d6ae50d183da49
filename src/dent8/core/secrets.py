"""Well-known secret formats. This catches a credential pasted by mistake, not one in disguise."""

import re
from collections.abc import Callable
from typing import NamedTuple

from dent8.core.hidden import without_invisible

# Each sign is long or rare enough that a random token all but never holds it by chance.
_PLACEHOLDER = (
    r"(?i:example|placeholder|redacted|changeme|[-_]here$)|^(?:your|YOUR)[-_]|x{6}|X{6}|0{12}"
)
_STOCK_PASSWORD = (
    r"(?i)^(?:my|your|db|dev|test|admin|root|user|postgres|secret|pass|word|pwd|[-_])++\d{0,4}$"
    r"|[<>{}\[\]]|\*\*|\.\.\.|^\$[a-z_(]+\)?$|^%\(?\w+(?:%|\)s)$"
)


def _is_filled_in(body: str) -> bool:
    return len(set(body)) > 3 and not re.search(_PLACEHOLDER, body)


def _is_random(body: str) -> bool:
    """For formats that a long identifier or a digest could fit: those have one letter case."""
    return body != body.lower() and body != body.upper() and _is_filled_in(body)


def _is_real_password(password: str) -> bool:
    if re.search(_STOCK_PASSWORD, password) or not _is_filled_in(password):
        return False
    is_words = re.fullmatch(r"[a-z_-]+|[A-Z_-]+", password) is not None
    return not is_words or (len(password) >= 16 and password.isalpha())


class _Format(NamedTuple):
    name: str
    marker: str  # the pattern is compiled and run only for text that holds this
    pattern: str  # its last group is the part that would be secret
    is_real: Callable[[str], bool] = _is_filled_in


# Each repeat below is bounded, or ends its pattern, or cannot start again inside what it has
# read. That keeps the search linear.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_ALNUM = "[A-Za-z0-9]"
_FORMATS = (
    _Format("an AWS access key", "IA", rf"{_START}A[KS]IA([A-Z0-9]{{16}})(?!{_ALNUM})"),
    *(
        _Format(
            "an AWS secret key",
            marker,
            r"(?i:secret[_ ]?access[_ ]?key|aws_secret_key)\W{1,8}([A-Za-z0-9/+]{40})(?![\w/+])",
            _is_random,
        )
        for marker in ("ecret", "SECRET")
    ),
    _Format("a GitHub token", "gh", rf"gh[pousr]_({_ALNUM}{{36,}})"),
    _Format("a GitHub token", "github_pat_", r"github_pat_(\w{60,})", _is_random),
    _Format("a GitLab token", "gl", r"gl(?:pat|dt|rt|ptt|cbt|oas)-([\w-]{20,})", _is_random),
    _Format("a Slack token", "xox", r"xox[abeprs]-\d{1,16}-([A-Za-z0-9-]{16,})"),
    _Format("a Slack token", "xapp-", r"xapp-\d-([A-Za-z0-9-]{32,})"),
    _Format(
        "a Slack webhook",
        "hooks.slack.com",
        rf"hooks\.slack\.com/services/T\w{{6,14}}/B\w{{6,14}}/({_ALNUM}{{20,}})",
    ),
    _Format("a Discord webhook", "/api/webhooks/", r"/api/webhooks/\d{17,20}/([\w-]{60,})"),
    _Format("a Stripe key", "k_", rf"{_START}[sr]k_(?:live|test)_({_ALNUM}{{20,}})"),
    _Format("a Stripe webhook secret", "whsec_", rf"whsec_({_ALNUM}{{32,}})"),
    _Format("an Anthropic key", "sk-ant-", r"sk-ant-[a-z]{2,8}\d\d-([\w-]{32,})"),
    _Format("an OpenRouter key", "sk-or-", r"sk-or-v1-([0-9a-f]{64})"),
    _Format("an OpenAI key", "sk-", r"sk-(?:proj|svcacct|admin)-([\w-]{40,})", _is_random),
    _Format("an OpenAI key", "sk-", rf"{_START}sk-({_ALNUM}{{32,}})"),
    _Format("a Groq key", "gsk_", rf"gsk_({_ALNUM}{{48,}})"),
    _Format("an xAI key", "xai-", rf"xai-({_ALNUM}{{64,}})"),
    _Format("a Google API key", "AIza", rf"{_START}AIza([\w-]{{35}})"),
    _Format("a Google client secret", "GOCSPX-", r"GOCSPX-([\w-]{28})"),
    _Format("a Google access token", "ya29.", r"ya29\.([\w-]{50,})"),
    _Format("an Azure storage key", "AccountKey=", r"AccountKey=([A-Za-z0-9+/]{86})=="),
    _Format("an npm token", "npm_", rf"npm_({_ALNUM}{{36,}})"),
    _Format("a PyPI token", "pypi-Ag", r"pypi-AgE([\w-]{50,})"),
    _Format("a Hugging Face token", "hf_", rf"{_START}hf_({_ALNUM}{{34,}})", _is_random),
    _Format("a Docker Hub token", "dckr_", r"dckr_[po]at_([\w-]{27,})", _is_random),
    _Format("a DigitalOcean token", "_v1_", r"do[opr]_v1_([0-9a-f]{64})"),
    _Format("a SendGrid key", "SG.", r"SG\.([\w-]{22}\.[\w-]{43})"),
    _Format("a Shopify token", "shp", r"shp(?:at|ca|pa|ss)_([0-9a-f]{32})"),
    _Format("a Vault token", "hvs.", r"hvs\.([\w-]{24,})", _is_random),
    _Format("an age private key", "AGE-SECRET", r"AGE-SECRET-KEY-1([A-Z0-9]{58})"),
    _Format("a dent8 token", "dent8_", r"dent8_([\w-]{43})(?![\w-])", _is_random),
    _Format(
        "a private key",
        "PRIVATE KEY",
        r"(?s)BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?!-----).){0,300}?(?<![A-Za-z0-9+/])([A-Za-z0-9+/]{60,})",
        _is_random,
    ),
    _Format(
        "a JSON Web Token",
        ".eyJ",
        r"(?:(?<![\w-])|(?<=\\[nrt]))eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.([\w-]{20,})",
    ),
    _Format(
        "a URL with a password",
        "://",
        r"://(?P<user>[^\s:/@]{0,128}+):(?!(?P=user)@)([^\s/?@\"'`]{6,256}+)@[\w\[]",
        _is_real_password,
    ),
)
_BY_MARKER = {f.marker: [g for g in _FORMATS if g.marker == f.marker] for f in _FORMATS}
_SHORTEST = len("://:123456@h")


def find_secret(text: str) -> str | None:
    """Name a well-known kind of secret that the text holds, if there is one."""
    if len(text) < _SHORTEST:
        return None
    joined = without_invisible(text)
    # Both readings count: an invisible character can split a token, or part it from a word.
    return _find(joined) or (_find(text) if joined != text else None)


def _find(text: str) -> str | None:
    for marker in filter(text.__contains__, _BY_MARKER):
        for name, _, pattern, is_real in _BY_MARKER[marker]:
            matches = re.finditer(pattern, text, re.ASCII)
            if any(is_real(match.groups()[-1]) for match in matches):
                return name
    return None
