"""Each page of the console over real HTTP, at 100,000 facts and at 2,000."""

import http.cookiejar
import json
import re
import subprocess
import urllib.request
from contextlib import ExitStack, contextmanager
from urllib.parse import urljoin

from speed.logs import TRUSTED, slot
from speed.measuring import compare, medians

PAGES = (
    *("", "memory", "memory?shelf=note", "memory?shelf=note&as_of=now", "memory?q=port+svc00007"),
    *("brief", "fact/{fact}", "activity", "activity?only=refused", "whatif", "health"),
)


@contextmanager
def console(logs, folder):
    with logs.open(folder) as memory:
        fact = memory.get(*slot(7)).fact_id
    command = ["dent8", "ui", "--no-open", "--output", "json", "--key", logs.key]
    browser = urllib.request.build_opener(
        urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
    )
    with subprocess.Popen(
        command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    ) as ui:
        try:
            link = json.loads(ui.stdout.readline())["url"]
            home = urljoin(link, re.search('url=([^"]+)', browser.open(link).read().decode())[1])
            yield lambda page: browser.open(home + page.format(fact=fact)).read()
        finally:
            ui.terminate()


def run(logs):
    with ExitStack() as stack:
        sizes = (TRUSTED, logs.largest // 10 - TRUSTED)
        small, large = (stack.enter_context(console(logs, logs.of(notes))) for notes in sizes)
        for page in PAGES:
            taken = medians(10, small=lambda n, p=page: small(p), large=lambda n, p=page: large(p))
            compare(f"/{page}", taken["large"], taken["small"], 1.5)
