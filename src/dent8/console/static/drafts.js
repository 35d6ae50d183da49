// Tells the console what is typed, so that it outlives the page, a lock and a new link.
// A draft is one field with `data-draft-of`, or a whole form with a field named `draft_of`.
"use strict";

// A short request outlives its page. A browser refuses that for a long one.
const jot = (fields) => {
  const body = new URLSearchParams(fields);
  const keepalive = body.toString().length < 16_000;
  return fetch(document.body.dataset.jotUrl, { method: "POST", body, keepalive }).catch(() => {});
};

{
  let unsaved = null;
  const save = () => {
    const of = unsaved?.dataset.draftOf;
    if (unsaved) jot(of ? { of, draft: unsaved.value } : new FormData(unsaved.form));
    unsaved = null;
  };
  document.addEventListener("input", ({ target }) => {
    if (!(target.dataset.draftOf || target.form?.elements.draft_of)) return;
    if (!unsaved) setTimeout(save, 300);
    unsaved = target;
  });
  document.addEventListener("submit", ({ target }) => {
    if (target === unsaved?.form) unsaved = null; // the form itself carries it
    save();
  });
  document.addEventListener("click", ({ target }) => target.closest("a") && save());
  // A reload asks for the new page before the old one is hidden.
  addEventListener("beforeunload", save);
  addEventListener("pagehide", save);
}
