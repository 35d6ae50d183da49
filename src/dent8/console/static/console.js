// Keys for the inbox, and keeping a page up to date. Every page works without this.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const cards = all("article.card");

function focusCard(index) {
  const card = cards[Math.max(0, Math.min(index, cards.length - 1))];
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "nearest" });
}

function countTicks() {
  const none = !document.querySelector("[name=ticked]:checked");
  for (const button of all("[data-bulk]")) button.disabled = none;
}

document.addEventListener("change", ({ target }) => {
  if (target.id === "tick-plain") {
    for (const box of all("[data-plain]")) box.checked = target.checked;
  }
  countTicks();
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (target.matches("textarea")) {
    if (key === "Enter" && (event.ctrlKey || event.metaKey)) {
      target.form.requestSubmit(target.form.querySelector("button"));
    } else if (key === "Escape") {
      document.querySelector("[data-cancel]").click();
    }
    return;
  }
  const typing = target.matches("input:not([type=checkbox])");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const card = target.closest("article.card");
  if (key === "j" || key === "k") {
    focusCard(card ? cards.indexOf(card) + (key === "j" ? 1 : -1) : 0);
  } else if (key === "/" && document.querySelector("[type=search]")) {
    event.preventDefault();
    document.querySelector("[type=search]").focus();
  } else if (card && !event.repeat) {
    // A key that is held down must not decide the items that follow, unread.
    all("[data-key]", card).find((control) => control.dataset.key === key)?.click();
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

const at = new URLSearchParams(location.search).get("at");
if (at !== null) focusCard(Number(at));
for (const graph of all(".graph")) graph.scrollLeft = (graph.scrollWidth - graph.clientWidth) / 2;
countTicks();
setTimeout(refresh, 1000);
