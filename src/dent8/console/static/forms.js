// What every form needs: a double click acts once, and typing keeps the key unlocked.
"use strict";

{
  // By the second click the next page may have come, with another item's button in that place.
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
  });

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
