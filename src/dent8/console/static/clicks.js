// By a double click's second half the next page may have come, with another item's button or link in
// that place. This is not deferred, so that it is there before they are.
"use strict";

document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button, a")) event.preventDefault();
});
