// The key for search, and keeping a page up to date. Every page works without this.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("[type=search]");
  const typing = event.target.matches("textarea, input:not([type=checkbox])");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/" && search) {
    event.preventDefault();
    search.focus();
  }
});

// The policy forbids making markup from a string, so the browser parses the answer itself.
function load(url) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("GET", url);
    request.responseType = "document";
    request.setRequestHeader("X-Unattended", "1");
    request.onloadend = () => (request.status === 200 ? resolve(request.response) : reject());
    request.send();
  });
}

function swap(parts, fresh) {
  for (const part of parts) {
    const next = fresh.getElementById(part.id);
    if (next && !next.isEqualNode(part)) replaceKeepingFocus(part, next);
  }
}

// The control that has the focus keeps it, and its place on the screen, however many rows arrive.
function replaceKeepingFocus(part, next) {
  const focused = document.activeElement;
  if (!part.contains(focused)) return part.replaceWith(next);
  const row = focused.closest("[id]");
  const place = all(focused.tagName, row).indexOf(focused);
  const top = focused.getBoundingClientRect().top;
  part.replaceWith(next);
  // A row that has been pushed to the next page stays here for as long as it has the focus.
  if (!document.getElementById(row.id) && row.matches("ol > li")) {
    next.querySelector("ol")?.append(row);
  }
  const same = all(focused.tagName, document.getElementById(row.id) ?? next)[place];
  if (!same) return;
  same.focus({ preventScroll: true });
  scrollBy(0, same.getBoundingClientRect().top - top);
}

// The inbox's cards are never swapped: what is approved is what the person has been reading.
async function refresh() {
  if (!document.hidden) {
    const offline = document.getElementById("offline");
    try {
      const pulse = await load(document.body.dataset.pulseUrl);
      const { refused } = pulse.getElementById("refusals").dataset;
      swap(all("[data-pulse]"), pulse);
      offline.hidden = true;
      const size = document.getElementById("waiting").dataset.size;
      const behind = all("[data-live]").filter(
        ({ dataset }) => dataset.size !== size || (dataset.refused ?? refused) !== refused,
      );
      const running = all("[data-job]").filter((part) => part.querySelector("[data-running]"));
      const parts = [...behind, ...running];
      if (parts.length) swap(parts, await load(location.href));
    } catch {
      offline.hidden = false;
    }
  }
  setTimeout(refresh, 1000);
}

for (const graph of all(".graph")) graph.scrollLeft = (graph.scrollWidth - graph.clientWidth) / 2;
setTimeout(refresh, 1000);
