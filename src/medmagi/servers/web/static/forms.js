// The forms that start a job: their seats, their notice of hosts, and their keys.
import { restoreDrafts } from "./drafts.js";
import { all, on } from "./events.js";

const form = document.querySelector("[data-job]");
const fieldsOf = () => new URLSearchParams(new FormData(form));

function addSeat(id) {
  const seat = form.querySelector("template").content.firstElementChild.cloneNode(true);
  for (const field of all("[name=seat_id], [name=fallback]", seat)) field.value = id;
  return form.querySelector(".seat-list").appendChild(seat);
}

let lastAsked;
async function showAudience() {
  const notice = form.querySelector("[data-audience]");
  const body = (lastAsked = fieldsOf());
  body.delete("question");
  body.delete("topic");
  const reply = await fetch(notice.dataset.audience, { method: "POST", body }).catch(() => null);
  // A notice that could not be brought up to date must not go on making its promise.
  const html = reply?.ok ? await reply.text() : "";
  if (lastAsked === body) notice.innerHTML = html;
}

form?.addEventListener("restoring", ({ detail: fields }) => {
  form.querySelector(".seat-list")?.replaceChildren();
  fields.seat_id?.forEach(addSeat);
});
const restored = restoreDrafts();
const changed = () => form.dispatchEvent(new Event("change", { bubbles: true }));

if (form) {
  if (restored.includes(form)) showAudience();
  form.addEventListener("change", (event) => {
    const { name, checked } = event.target;
    if (name === "fallback" && checked) {
      for (const box of all("[name=fallback]", form)) box.checked = box === event.target;
    }
    showAudience();
  });

  // A second click must not start, and pay for, a second job.
  let sentAt = -Infinity;
  form.addEventListener("submit", (event) => {
    if (event.timeStamp - sentAt < 5000) return event.preventDefault();
    sentAt = event.timeStamp;
  });
  addEventListener("pageshow", () => (sentAt = -Infinity));
}

on("click", "[data-add-seat]", () => {
  const ids = fieldsOf().getAll("seat_id").map(Number);
  addSeat(Math.max(-1, ...ids) + 1).querySelector("[name=seat_name]").focus();
  changed();
});

on("click", "[data-remove-seat]", (button) => {
  button.closest("li").remove();
  form.querySelector("[data-add-seat]").focus();
  changed();
});

// Enter sends only from a box that is the whole of its form, and Ctrl+Enter from any field.
on("keydown", "[data-no-enter] :is(input, textarea, select)", (field, event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  // Safari has ended the composition by now, and tells of it only by this key code.
  if (event.keyCode === 229) return event.preventDefault();
  // A phone's keyboard has no other key for a new line.
  const isPlain = !event.shiftKey && !event.altKey && !matchMedia("(pointer: coarse)").matches;
  const sends = event.ctrlKey || event.metaKey || (isPlain && "enterSends" in field.dataset);
  if (sends || field.matches("input:not([type=file]), select")) event.preventDefault();
  if (sends) field.form.requestSubmit();
});
