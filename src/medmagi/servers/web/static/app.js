// What the pages need beyond HTML. Every fragment that it inserts was escaped by the server.
import { all, on } from "./events.js";
import "./forms.js";
import "./sharing.js";
import "./sources.js";

on("submit", "[data-confirm]", (form, event) => {
  if (!confirm(form.dataset.confirm)) event.preventDefault();
});

function closeMenus(except) {
  for (const menu of all(".menu[open]")) menu.open = menu.contains(except);
}
on("click", "body", (_, event) => closeMenus(event.target));
on("focusin", "body", (_, event) => closeMenus(event.target));
on("keydown", ".menu", (menu, event) => {
  if (event.key !== "Escape") return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

for (const progress of all("[data-live]")) {
  const frames = new EventSource(progress.dataset.live);
  const offline = document.querySelector("[data-offline]");
  frames.onopen = () => (offline.hidden = true);
  frames.onerror = () => (offline.hidden = false);
  frames.onmessage = (frame) => (progress.innerHTML = frame.data);
  frames.addEventListener("ended", () => {
    frames.close();
    location.reload();
  });
}

for (const running of all("[data-state-at]")) {
  setInterval(async () => {
    const reply = await fetch(running.dataset.stateAt).catch(() => null);
    if (reply && (await reply.text()) !== "running") location.reload();
  }, 2000);
}

// A conversation opens at its latest question, with the earlier ones above it.
if (document.querySelector(".thread") && !location.hash) {
  const [{ type }] = performance.getEntriesByType("navigation");
  const latest = document.querySelector("[data-latest]");
  if (type !== "back_forward" && latest.offsetTop > innerHeight / 2.5) {
    history.scrollRestoration = "manual";
    latest.scrollIntoView();
    addEventListener("pagehide", () => (history.scrollRestoration = "auto"));
  }
}

for (const time of all("time")) {
  const style = { dateStyle: "medium", timeStyle: "short" };
  time.textContent = new Date(time.dateTime).toLocaleString(document.documentElement.lang, style);
}
