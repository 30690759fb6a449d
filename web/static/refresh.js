// Keeps an open page current, without losing its scroll position, the focus or what was typed.
// The page works without this script.
"use strict";

let timer;
let updatedAt = Date.now();

function isInUse(main) {
  const isEdited = [...main.querySelectorAll("form")].some((form) => form.dataset.edited);
  return isEdited || main.contains(document.activeElement) || !getSelection().isCollapsed;
}

async function refresh() {
  if (document.hidden) return; // the event visibilitychange resumes the updates
  let fresh;
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(60000) });
    fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    // The banner says that the server does not answer.
  }
  const main = document.querySelector("main");
  const next = fresh?.querySelector("main#main");
  if (next && !isInUse(main)) {
    main.replaceWith(next);
    document.title = fresh.title;
    updatedAt = Date.now();
  }
  document.getElementById("offline").hidden = Boolean(next);
  document.getElementById("paused").hidden = !next || Date.now() - updatedAt < 60000;
  schedule(1);
}

// schedule sets the next update after a share of the page's interval, if the page has one.
function schedule(share) {
  const seconds = document.querySelector("main").dataset.refresh;
  clearTimeout(timer);
  if (seconds) timer = setTimeout(refresh, share * seconds * 1000);
}

document.addEventListener("input", (event) => (event.target.form.dataset.edited = "true"));
document.addEventListener("visibilitychange", () => schedule(0));
schedule(1);
