// What the pages need beyond HTML. Every fragment that it inserts was escaped by the server.

const all = (selector) => document.querySelectorAll(selector);

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

// Enter sends, unless it confirms Japanese input. Safari reports that only as key code 229.
on("keydown", "[data-enter-sends]", (field, event) => {
  const composing = event.isComposing || event.keyCode === 229;
  if (event.key !== "Enter" || event.shiftKey || composing) return;
  event.preventDefault();
  field.form.requestSubmit();
});

// A second click must not start, and pay for, a second job.
const sent = new Set();
on("submit", "form[action^='/start/']", (form, event) => {
  if (sent.has(form)) event.preventDefault();
  sent.add(form);
  setTimeout(() => sent.delete(form), 5000);
});

on("submit", "[data-confirm]", (form, event) => {
  if (!confirm(form.dataset.confirm)) event.preventDefault();
});

async function showAudience(form) {
  const notice = form.querySelector("[data-audience]");
  const body = new URLSearchParams(new FormData(form));
  body.delete("question");
  body.delete("topic");
  const turn = (notice.turn = Symbol());
  const reply = await fetch(notice.dataset.audience, { method: "POST", body }).catch(() => null);
  // A notice that could not be brought up to date must not go on making its promise.
  const html = reply?.ok ? await reply.text() : "";
  if (notice.turn === turn) notice.innerHTML = html;
}
on("change", "form[action^='/start/']", showAudience);

// Going back restores a form's ticks, which the notice as served knows nothing of.
addEventListener("pageshow", () => {
  sent.clear();
  setTimeout(() => all("form[action^='/start/']").forEach(showAudience));
});

on("click", "[data-add-seat]", (button) => {
  const seats = button.form.querySelector(".seat-list");
  seats.append(button.form.querySelector("template").content.cloneNode(true));
  seats.lastElementChild.querySelector("input").focus();
  showAudience(button.form);
});

on("click", "[data-remove-seat]", (button) => {
  const form = button.form;
  button.closest("li").remove();
  form.querySelector("[data-add-seat]").focus();
  showAudience(form);
});

on("click", "[data-source]", async (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const html = await (await fetch(link.href)).text();
  const source = new DOMParser().parseFromString(html, "text/html").querySelector(".reference");
  if (!source) return location.assign(link.href);
  const dialog = document.querySelector("#source");
  dialog.lastElementChild.replaceChildren(source);
  dialog.showModal();
  dialog.querySelector("mark")?.scrollIntoView({ block: "center" });
});

on("click", "#source", (dialog, event) => event.target === dialog && dialog.close());

on("click", "[data-copy]", async (button) => {
  const label = button.textContent;
  try {
    const reply = await fetch(button.dataset.copy);
    if (!reply.ok) return location.reload();
    await navigator.clipboard.writeText(await reply.text());
  } catch {
    // Browsers keep the clipboard from plain HTTP on a network, so the file is the next best.
    return location.assign(button.dataset.copy);
  }
  if (label === button.dataset.done) return;
  button.textContent = button.dataset.done;
  setTimeout(() => (button.textContent = label), 2000);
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

for (const time of all("time")) {
  const style = { dateStyle: "medium", timeStyle: "short" };
  time.textContent = new Date(time.dateTime).toLocaleString(document.documentElement.lang, style);
}
