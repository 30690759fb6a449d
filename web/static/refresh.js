// Keeps an open page current, without losing its scroll position, the focus or what was typed.
// The page works without this script.
"use strict";

function isInUse(main) {
  const isEdited = [...main.querySelectorAll("form")].some((form) => form.dataset.edited);
  return isEdited || main.contains(document.activeElement) || !getSelection().isCollapsed;
}

async function refresh() {
  const main = document.querySelector("main");
  if (!document.hidden) {
    let fresh;
    try {
      const response = await fetch(location.href, { signal: AbortSignal.timeout(60000) });
      fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    } catch {
      // The banner says so.
    }
    const next = fresh?.querySelector("main#main");
    document.getElementById("offline").hidden = Boolean(next);
    if (next && !isInUse(main)) {
      main.replaceWith(next);
      document.title = fresh.title;
    }
  }
  schedule();
}

function schedule() {
  const seconds = document.querySelector("main").dataset.refresh;
  if (seconds) setTimeout(refresh, seconds * 1000);
}

document.addEventListener("input", (event) => (event.target.form.dataset.edited = "true"));
schedule();
