// Keeps what was typed into any posted form, through Back, a reload, a change of language, a
// sign-in and an error. It may be about a patient, so it stays in this tab: with the page's place
// in the history, and in sessionStorage for just the step from one page to the next.
import { all, on } from "./events.js";

const CARRIED = "medmagi-drafts-v1";
const UNKEPT = "[data-as-served], [type=hidden]:not([data-kept]), [type=password], [type=file], [type=submit], button";
// A sign-in or an error's page stands between a form and the return to it.
const isDetour = document.querySelector("[data-detour]") !== null;
const { postedFrom } = document.body.dataset;
const served = new WeakMap();
let sent, pause, isGivenUp;

const address = () => location.pathname + location.search;
const controlsOf = (form) => all(`[name]:not(${UNKEPT})`, form);
const isTicked = (control) => ["checkbox", "radio"].includes(control.type);

function formsByKey() {
  const keyed = new Map();
  for (const form of all("main form[method=post]").filter((each) => controlsOf(each).length)) {
    let key = form.getAttribute("action");
    while (keyed.has(key)) key += "+";
    keyed.set(key, form);
  }
  return keyed;
}

function valuesOf(form) {
  const values = {};
  for (const control of controlsOf(form)) {
    values[control.name] ??= [];
    if (control.checked || !isTicked(control)) values[control.name].push(control.value);
  }
  return values;
}

// Only what the user changed, so that the rest follows the language and the server's newer state.
function drafts() {
  const edits = {};
  for (const [key, form] of formsByKey()) {
    const [before, now] = [served.get(form) ?? {}, valuesOf(form)];
    for (const name of Object.keys({ ...before, ...now })) {
      if (JSON.stringify(before[name]) !== JSON.stringify(now[name])) (edits[key] ??= {})[name] = now[name] ?? [];
    }
  }
  return edits;
}

function fill(form, edits) {
  const values = structuredClone({ ...valuesOf(form), ...edits });
  form.dispatchEvent(new CustomEvent("restoring", { detail: values }));
  for (const control of controlsOf(form)) {
    const own = values[control.name] ?? [];
    const [key, value] = isTicked(control) ? ["checked", own.includes(control.value)] : ["value", own.shift() ?? ""];
    if (control[key] === value) continue;
    control[key] = value;
    if (control.type !== "hidden") control.closest("details")?.setAttribute("open", "");
  }
}

function keep() {
  clearTimeout(pause);
  if (!isDetour) history.replaceState({ ...history.state, drafts: drafts() }, "");
}

function takeCarried() {
  const carried = JSON.parse(sessionStorage.getItem(CARRIED));
  if (isDetour) {
    if (carried) sessionStorage.setItem(CARRIED, JSON.stringify({ ...carried, sent: null }));
    return null;
  }
  sessionStorage.removeItem(CARRIED);
  if (carried?.address !== address()) return null;
  // A form that the server took is done with.
  if (!postedFrom) delete carried.drafts[carried.sent];
  return carried.drafts;
}

/** Returns the forms that it filled in. */
export function restoreDrafts() {
  // A refusal is served at the address that was posted to, where it cannot be fetched again.
  if (postedFrom) history.replaceState(history.state, "", postedFrom);
  const kept = { ...history.state?.drafts, ...takeCarried() };
  const filled = [];
  for (const [key, form] of formsByKey()) {
    const untouched = form.cloneNode(true);
    untouched.reset();
    // What a refusal sends back is the user's, and none of it is the server's.
    if (!postedFrom) served.set(form, valuesOf(untouched));
    if (!kept[key]) continue;
    fill(form, kept[key]);
    filled.push(form);
  }
  keep();
  return filled;
}

// Not at every key: Safari refuses a page that writes to its history too often.
on("input", "main form", () => {
  clearTimeout(pause);
  pause = setTimeout(keep, 400);
});
on("change", "main form", keep);
on("submit", "form", (form, event) => {
  keep();
  if (!event.defaultPrevented) sent = form.getAttribute("action");
  isGivenUp = sent === "/sign-out";
});
// A link to the page itself, such as "Leave it as it was", starts its forms afresh.
on("click", "a[href]", (link, event) => {
  const isPlain = !(event.ctrlKey || event.metaKey || event.shiftKey);
  if (isDetour || !isPlain || link.getAttribute("href") !== address()) return;
  isGivenUp = true;
  clearTimeout(pause);
  history.replaceState(null, "");
});
addEventListener("pageshow", () => (sent = isGivenUp = null));
addEventListener("pagehide", () => {
  if (isGivenUp) sessionStorage.removeItem(CARRIED);
  else if (!isDetour) sessionStorage.setItem(CARRIED, JSON.stringify({ address: address(), drafts: drafts(), sent }));
});
