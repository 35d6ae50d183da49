// The inbox's keys, its count of new items, and telling the console of ticks.
// Cards are never swapped: what is approved is what the person has been reading.
"use strict";

{
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const cards = all("article.card");

  const focusCard = (index) => {
    const card = cards[Math.max(0, Math.min(index, cards.length - 1))];
    card?.focus({ preventScroll: true });
    card?.scrollIntoView({ block: "nearest" });
  };

  const countTicks = () => {
    const ticked = all("[data-mark]:checked").length;
    for (const button of all("[data-bulk]")) button.disabled = !ticked;
    const plain = all("[data-plain]");
    for (const box of all("#tick-plain")) {
      box.checked = plain.length > 0 && plain.every((one) => one.checked);
    }
    for (const count of all("#tick-count")) count.textContent = `${ticked} selected`;
  };

  document.addEventListener("change", ({ target }) => {
    let boxes = target.matches("[data-mark]") ? [target] : [];
    if (target.id === "tick-plain") boxes = all("[data-plain]");
    for (const box of boxes) box.checked = target.checked;
    if (boxes.length) jot(boxes.map((box) => [box.checked ? "tick" : "untick", box.dataset.mark]));
    countTicks();
  });

  const onCard = (card, event) => {
    const reason = card.querySelector("[data-reason]");
    if (event.key === "r" && reason) {
      event.preventDefault();
      reason.focus();
    } else {
      card.querySelector(`[data-key="${CSS.escape(event.key)}"]`)?.click();
    }
  };

  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    const card = target.closest("article.card");
    const modified = event.ctrlKey || event.metaKey;
    const typing = target.matches("textarea, input:not([type=checkbox])");
    if (event.isComposing) return;
    if ((key === "j" || key === "k") && !(typing || modified || event.altKey)) {
      focusCard(card ? cards.indexOf(card) + (key === "j" ? 1 : -1) : 0);
    } else if (event.repeat) {
      // A key that is held down must not decide the items that follow, unread.
    } else if (key === "Enter" && modified) {
      document.getElementById("confirm")?.click();
    } else if (key === "Enter" && target.matches("[data-reason]")) {
      event.preventDefault();
      card.querySelector("[name=reject]").click();
    } else if (key === "Escape") {
      card?.focus();
      document.querySelector("[data-cancel]")?.click();
    } else if (!(typing || modified || event.altKey)) {
      if (key === "u") document.getElementById("undo")?.click();
      document.querySelector(`[data-page-key="${CSS.escape(key)}"]`)?.click();
      if (card) onCard(card, event);
    }
  });

  // The header tells when the log has grown. A changed file is in no log, so it also asks anyway.
  const logSize = () => document.getElementById("waiting").dataset.size;
  const watchArrivals = (size, askedAt) => {
    const arrivals = document.getElementById("arrivals");
    if (document.hidden || (logSize() === size && Date.now() - askedAt < 10_000)) {
      setTimeout(watchArrivals, 250, size, askedAt);
      return;
    }
    const sizeNow = logSize();
    const request = new XMLHttpRequest();
    request.open("GET", arrivals.dataset.url);
    request.responseType = "document";
    request.setRequestHeader("X-Unattended", "1");
    request.onloadend = () => {
      const fresh = request.response?.getElementById("arrivals");
      if (fresh && fresh.textContent !== arrivals.textContent) {
        arrivals.replaceChildren(...fresh.childNodes);
      }
      setTimeout(watchArrivals, 250, sizeNow, Date.now());
    };
    request.send();
  };

  if (document.getElementById("inbox")) {
    // Loading the page again is asking for all that waits.
    const url = new URL(location.href);
    for (const name of ["look", "at"]) url.searchParams.delete(name);
    history.replaceState(null, "", url);
    const focused = cards.findIndex((card) => card.autofocus);
    if (focused >= 0) focusCard(focused);
    countTicks();
    watchArrivals(logSize(), Date.now());
  }
}
