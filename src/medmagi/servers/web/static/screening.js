// The screening pages work without this. It adds the keys, and spares a reload between records.
import { restoreDrafts } from "./drafts.js";
import { all, on } from "./events.js";
import { showPrinted } from "./sources.js";

const main = document.querySelector("main");
const KEYS_OFF = "medmagi-keys-off";
let isBusy = false;
let savingNote = null;

const hasKeys = () => !localStorage.getItem(KEYS_OFF);

function showKeys() {
  main.classList.toggle("no-keys", !hasKeys());
  for (const box of main.querySelectorAll("[data-keys]")) box.checked = hasKeys();
}

// The paper has a pane of its own, so that the values stay in sight beside their passage.
async function showPassage(paper) {
  await Promise.all(all(".printed", paper).map(showPrinted));
  const printed = paper.querySelector("[data-mark]:has(img)");
  const marks = all("mark", paper);
  const mark = marks.find((each) => paper.dataset.passage.includes(each.textContent.trim())) ?? marks[0];
  const top = (printed ?? mark)?.getBoundingClientRect().top;
  if (top !== undefined) paper.scrollTop += top - paper.getBoundingClientRect().top - (printed ? 16 : paper.clientHeight / 3);
}

function showUnsaved(message) {
  const notice = main.querySelector("[data-unsaved]");
  notice.textContent = message || notice.dataset.unsaved;
  notice.hidden = false;
}

// A key that is pressed before the next record is on show must decide neither of them.
async function go(address, options) {
  if (isBusy) return;
  isBusy = true;
  try {
    if (await savingNote) return;
    const reply = await fetch(address, options);
    const next = new DOMParser().parseFromString(await reply.text(), "text/html");
    // A conflict comes as the record's page, with what was saved elsewhere.
    if (!reply.ok && reply.status !== 409) return showUnsaved(next.querySelector("[role=alert]")?.textContent);
    main.replaceChildren(...next.querySelector("main").childNodes);
    document.title = next.title;
    document.querySelector(".language").href = next.querySelector(".language").getAttribute("href");
    history.pushState(null, "", reply.url);
    restoreDrafts();
    showKeys();
    all(".paper").forEach(showPassage);
    scrollTo(0, 0);
    main.querySelector("h1").focus({ preventScroll: true });
  } catch {
    if (options) showUnsaved();
    else location.assign(address);
  } finally {
    isBusy = false;
  }
}

// A note is saved on leaving it, so that moving on to another record cannot lose it.
// Gives true if it was refused.
async function saveNote(note) {
  const { form, value } = note;
  const body = new URLSearchParams(new FormData(form));
  body.set("said", "note");
  const reply = await fetch(form.action, { method: "POST", body, keepalive: true, redirect: "manual" }).catch(() => null);
  if (reply?.type === "opaqueredirect") {
    form.elements.note_shown.value = value;
    const status = form.querySelector("[data-saved]");
    status.textContent = status.dataset.saved;
  } else {
    const page = new DOMParser().parseFromString((await reply?.text()) ?? "", "text/html");
    showUnsaved(page.querySelector("[role=alert]")?.textContent);
    form.elements.note_shown.value = page.querySelector("[name=note_shown]")?.value ?? form.elements.note_shown.value;
    return true;
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.matches("[data-decide]")) {
    event.preventDefault();
    const original = form.querySelector("[data-needed] input");
    if (event.submitter.value === "duplicate" && original && !original.value.trim()) return original.focus();
    go(event.submitter.getAttribute("formaction") ?? form.action, { method: "POST", body: new URLSearchParams(new FormData(form, event.submitter)) });
  } else if (form.matches("[data-once]")) {
    // The server weighs a workbook's edits against later ones by when it was saved.
    if (form.elements.saved) form.elements.saved.value = form.elements.files.files[0].lastModified;
    // A second click must not upload the files again.
    if (form.ariaBusy) event.preventDefault();
    form.ariaBusy = "true";
  }
});

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox])");
  const isDone = ["Enter", "Escape"].includes(event.key) && !event.isComposing && event.keyCode !== 229;
  if (isDone && event.target.matches("[data-decide] input:not([type=checkbox])")) {
    const button = event.key === "Enter" && event.target.closest("[data-enter]")?.dataset.enter;
    // Any other field is left, so that the next key decides.
    return button ? main.querySelector(`button[value=${button}]`).click() : main.querySelector("h1").focus({ preventScroll: true });
  }
  const isChord = event.ctrlKey || event.metaKey || event.altKey;
  if (isTyping || isChord || event.repeat || !hasKeys() || !/^[a-z\d]$/i.test(event.key)) return;
  const control = main.querySelector(`[aria-keyshortcuts="${event.key.toUpperCase()}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.href) go(control.href);
  else control.click();
});

on("click", "[data-correct]", () => main.querySelector(".cells input").select());

document.addEventListener("change", (event) => {
  if (event.target.name === "note") savingNote = saveNote(event.target).finally(() => (savingNote = null));
  if (!event.target.matches("[data-keys]")) return;
  if (event.target.checked) localStorage.removeItem(KEYS_OFF);
  else localStorage.setItem(KEYS_OFF, "1");
  showKeys();
});

addEventListener("popstate", () => location.hash || location.reload());
addEventListener("pageshow", () => document.querySelectorAll("[data-once]").forEach((form) => (form.ariaBusy = null)));

async function follow(progress) {
  const reply = await fetch(progress.dataset.progress).catch(() => null);
  document.querySelector("[data-away]").hidden = reply !== null;
  if (reply && reply.status !== 200) {
    // Reloading would lose what is being typed or chosen, so the cards alone are renewed.
    const page = await fetch(location.pathname).then((each) => each.text());
    const cards = (root) => root.querySelectorAll(".steps > section");
    const next = cards(new DOMParser().parseFromString(page, "text/html"));
    if (!next.length) return location.reload();
    next.forEach((card) => card.querySelector("img")?.setAttribute("src", `${location.pathname}/prisma.svg?${Date.now()}`));
    return cards(document).forEach((card, n) => card.replaceWith(next[n]));
  }
  if (reply) progress.innerHTML = await reply.text().catch(() => progress.innerHTML);
  setTimeout(follow, 1000, progress);
}

showKeys();
all(".paper").forEach(showPassage);
document.querySelectorAll("[data-progress]").forEach(follow);
