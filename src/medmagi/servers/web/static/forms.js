// The forms that start a job. A form's fields are its only state, and are kept whole with the
// page's place in the browser's history, so that Back and a reload give just what was there.
import { all, on } from "./events.js";

const form = document.querySelector("[data-job]");
const fieldsOf = () => new URLSearchParams(new FormData(form));

function addSeat(id) {
  const seat = form.querySelector("template").content.firstElementChild.cloneNode(true);
  for (const field of all("[name=seat_id], [name=fallback]", seat)) field.value = id;
  return form.querySelector(".seat-list").appendChild(seat);
}

// A refused form was served at the address that it was posted to, where it cannot be fetched.
const keep = () => history.replaceState({ fields: `${fieldsOf()}` }, "", form.dataset.address);

function restore(kept) {
  form.querySelector(".seat-list")?.replaceChildren();
  kept.getAll("seat_id").forEach(addSeat);
  const left = {};
  for (const field of all("[name]:not([data-as-served])", form)) {
    const values = (left[field.name] ??= kept.getAll(field.name));
    const key = field.type === "checkbox" ? "checked" : "value";
    const value = key === "checked" ? values.includes(field.value) : (values.shift() ?? "");
    if (field[key] === value) continue;
    field[key] = value;
    field.closest("details")?.setAttribute("open", "");
  }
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

function changed() {
  keep();
  showAudience();
}

if (form) {
  const served = `${fieldsOf()}`;
  if (history.state?.fields) restore(new URLSearchParams(history.state.fields));
  if (`${fieldsOf()}` !== served) showAudience();
  if (document.querySelector("[role=alert]")) keep();
  // Not at every key: Safari refuses a page that writes to its history too often.
  let pause;
  form.addEventListener("input", () => {
    clearTimeout(pause);
    pause = setTimeout(keep, 400);
  });
  form.addEventListener("change", (event) => {
    const { name, checked } = event.target;
    if (name === "fallback" && checked) {
      for (const box of all("[name=fallback]", form)) box.checked = box === event.target;
    }
    changed();
  });

  // A second click must not start, and pay for, a second job.
  let sentAt = -Infinity;
  form.addEventListener("submit", (event) => {
    if (event.timeStamp - sentAt < 5000) return event.preventDefault();
    sentAt = event.timeStamp;
    clearTimeout(pause);
    keep();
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
