// Typing keeps the key unlocked.
"use strict";

{
  // Any request that is not marked as unattended counts as use.
  let toldAt = 0;
  const tellOfUse = () => {
    if (Date.now() - toldAt < 1000) return;
    toldAt = Date.now();
    fetch(document.body.dataset.pulseUrl).catch(() => {});
  };
  document.addEventListener("input", tellOfUse);
  document.addEventListener("keydown", tellOfUse);
}
