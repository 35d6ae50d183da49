// Hands the console a decision's draft once the key has locked, so that a new link cannot lose it.
"use strict";

{
  const form = document.querySelector("form.writing");
  let handedOver = "";
  setInterval(() => {
    const body = new URLSearchParams(new FormData(form));
    if (document.getElementById("locked").hidden || String(body) === handedOver) return;
    handedOver = String(body);
    fetch(form.action, { method: "POST", body }).catch(() => {});
  }, 500);
}
