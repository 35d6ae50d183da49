"""Tokens that show what they are wherever they stand, by a vendor's prefix or by their shape."""

import re
from collections.abc import Callable
from typing import NamedTuple

from dent8.core.secrets.values import is_filled_in, is_long_noise


def _has_both_cases(body: str) -> bool:
    """For formats that a long identifier or a digest could fit: those have one letter case."""
    return body != body.lower() and body != body.upper() and is_filled_in(body)


class _Format(NamedTuple):
    name: str
    marker: str  # the pattern is compiled and run only for text that holds this
    pattern: str  # its one group is the part that would be secret
    is_real: Callable[[str], bool] = is_filled_in


_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_SHORTEST = 20  # no format is shorter, so most names need no pattern compiled
_ALNUM = "[A-Za-z0-9]"
# Public keys, digests, and the longest of the common ids.
_NO_TOKEN = r"(?:pk|pub|public|phc|sha\d{1,3}|md5|nonce|id|cs|req|msg|run|call|chatcmpl)[_-]"
_FORMATS = (
    _Format("an AWS access key", "IA", rf"{_START}A[KS]IA([A-Z0-9]{{16}})(?!{_ALNUM})"),
    *(
        _Format(
            "an AWS secret key",
            marker,
            r"(?i:secret[_ ]?access[_ ]?key|aws_secret_key)\W{1,8}([A-Za-z0-9/+]{40})(?![\w/+])",
            _has_both_cases,
        )
        for marker in ("ecret", "SECRET")
    ),
    _Format("a GitHub token", "gh", rf"gh[pousr]_({_ALNUM}{{36,}})"),
    _Format("a GitHub token", "github_pat_", r"github_pat_(\w{60,})", _has_both_cases),
    _Format("a GitLab token", "gl", r"gl(?:pat|dt|rt|ptt|cbt|oas)-([\w-]{20,})", _has_both_cases),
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
    _Format("an OpenAI key", "sk-", r"sk-(?:proj|svcacct|admin)-([\w-]{40,})", _has_both_cases),
    _Format("an OpenAI key", "sk-", rf"{_START}sk-({_ALNUM}{{32,}})"),
    _Format("a Groq key", "gsk_", rf"gsk_({_ALNUM}{{48,}})"),
    _Format("an xAI key", "xai-", rf"xai-({_ALNUM}{{64,}})"),
    _Format("a Google API key", "AIza", rf"{_START}AIza([\w-]{{35}})"),
    _Format("a Google client secret", "GOCSPX-", r"GOCSPX-([\w-]{28})"),
    _Format("a Google access token", "ya29.", r"ya29\.([\w-]{50,})"),
    _Format("an Azure storage key", "AccountKey=", r"AccountKey=([A-Za-z0-9+/]{86})=="),
    _Format("an npm token", "npm_", rf"npm_({_ALNUM}{{36,}})"),
    _Format("a PyPI token", "pypi-Ag", r"pypi-AgE([\w-]{50,})"),
    _Format("a Hugging Face token", "hf_", rf"{_START}hf_({_ALNUM}{{34,}})", _has_both_cases),
    _Format("a Docker Hub token", "dckr_", r"dckr_[po]at_([\w-]{27,})", _has_both_cases),
    _Format("a DigitalOcean token", "_v1_", r"do[opr]_v1_([0-9a-f]{64})"),
    _Format("a SendGrid key", "SG.", r"SG\.([\w-]{22}\.[\w-]{43})"),
    _Format("a Shopify token", "shp", r"shp(?:at|ca|pa|ss)_([0-9a-f]{32})"),
    _Format("a Vault token", "hvs.", r"hvs\.([\w-]{24,})", _has_both_cases),
    _Format("an age private key", "AGE-SECRET", r"AGE-SECRET-KEY-1([A-Z0-9]{58})"),
    _Format("a dent8 token", "dent8_", r"dent8_([\w-]{43})(?![\w-])", _has_both_cases),
    _Format(
        "a private key",
        "PRIVATE KEY",
        r"(?s)BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?!-----).){0,300}?(?<![A-Za-z0-9+/])([A-Za-z0-9+/]{60,})",
        _has_both_cases,
    ),
    _Format(
        "a JSON Web Token",
        ".eyJ",
        r"(?:(?<![\w-])|(?<=\\[nrt]))eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.([\w-]{20,})",
    ),
    _Format("a Linear key", "lin_", rf"lin_(?:api|oauth)_({_ALNUM}{{32,}})"),
    _Format("an Atlassian token", "AT", r"AT[AC]TT3x([\w=-]{60,})"),
    _Format("a Notion token", "ntn_", rf"ntn_({_ALNUM}{{40,}})"),
    _Format("a Databricks token", "dapi", rf"{_START}dapi([0-9a-f]{{32}})"),
    _Format("a Grafana token", "gl", rf"{_START}gl(?:sa|c)_([A-Za-z0-9+/]{{32,}})"),
    _Format("a Sentry token", "sntry", r"sntry[su]_([\w+/]{60,})"),
    _Format("a Telegram bot token", ":AA", r"\d{8}:AA([\w-]{33})(?![\w-])", _has_both_cases),
    _Format("a Postman key", "PMAK-", r"PMAK-([0-9a-f]{24}-[0-9a-f]{34})"),
    _Format(
        "a Doppler token", "dp.", rf"dp\.(?:pt|st|sa|ct)\.(?:[\w-]{{2,35}}\.)?({_ALNUM}{{40,}})"
    ),
    _Format("a Supabase token", "sbp_", r"sbp_([0-9a-f]{40})"),
    _Format("a Tailscale key", "tskey-", r"tskey-[a-z]{3,8}-([\w-]{30,})", _has_both_cases),
    _Format("a Netlify token", "nfp_", rf"nfp_({_ALNUM}{{36,}})"),
    _Format("a Fly.io token", "fm2_", r"fm2_([A-Za-z0-9+/]{100,})"),
    _Format("a 1Password token", "ops_eyJ", r"ops_eyJ([A-Za-z0-9+/]{100,})"),
    _Format("an Airtable token", "pat", rf"{_START}pat{_ALNUM}{{14}}\.([0-9a-f]{{64}})"),
    _Format("a Google refresh token", "1//0", r"1//0([\w-]{60,})", _has_both_cases),
    _Format("an Azure client secret", "Q~", r"[\w~.]{3}\dQ~([\w~.-]{31,})", _has_both_cases),
    _Format("a New Relic key", "NRAK-", r"NRAK-([A-Z0-9]{27})"),
    _Format("a Square token", "sq0", r"sq0(?:atp|csp)-([\w-]{22,})"),
    _Format("a Mailgun key", "key-", r"(?:(?<![\w/-])|(?<=\\[nrt]))key-([0-9a-f]{32})(?![\w-])"),
    _Format("a Mailchimp key", "-us", rf"{_START}([0-9a-f]{{32}})-us\d{{1,2}}(?![\w-])"),
    _Format("a Pulumi token", "pul-", rf"{_START}pul-([0-9a-f]{{40}})"),
    _Format("a RubyGems key", "rubygems_", r"rubygems_([0-9a-f]{48})"),
    _Format("a LangSmith key", "lsv2_", r"lsv2_(?:pt|sk)_([0-9a-f]{32})"),
    _Format("a Terraform token", ".atlasv1.", r"\.atlasv1\.([\w-]{60,})"),
    # Many vendors follow one custom: a prefix that says what the token is, and then noise.
    _Format(
        "an access token",
        "_",
        rf"{_START}(?<![prs]k_)(?<!pub_)(?<!public_)(?:live|sk|pat|api|apikey|secret|token)_"
        rf"({_ALNUM}{{24,128}})",
        is_long_noise,
    ),
    # Under any other prefix, noise counts only if it is longer than ids are.
    *(
        _Format(
            "an access token",
            mark,
            rf"(?:(?<![\w/.+-])|(?<=\\[nrt]))(?!{_NO_TOKEN})"
            rf"[a-z][a-z0-9]{{1,9}}{mark}(?:[a-z]{{2,5}}{mark})?"
            r"([\w-]{32,128}+)(?![/.+=]\w)",
            is_long_noise,
        )
        for mark in "_-"
    ),
)


def find_format(text: str) -> str | None:
    if len(text) < _SHORTEST:
        return None
    for name, marker, pattern, is_real in _FORMATS:
        if marker in text and any(map(is_real, re.findall(pattern, text, re.ASCII))):
            return name
    return None
