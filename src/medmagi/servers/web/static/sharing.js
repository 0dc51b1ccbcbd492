// Copying and printing a result.
import { all, on } from "./events.js";

on("click", "[data-print]", () => print());

// Paper has nothing to click, so it gets what is folded away too.
let opened = [];
addEventListener("beforeprint", () => {
  opened = [...all("main details:not([open], .menu, form *)")];
  for (const fold of opened) fold.open = true;
});
addEventListener("afterprint", () => opened.forEach((fold) => (fold.open = false)));

on("click", "[data-copy]", async (button) => {
  const label = button.textContent;
  const text = fetch(button.dataset.copy).then(async (reply) => {
    if (!reply.ok) throw new Error(reply.statusText);
    return new Blob([await reply.text()], { type: "text/plain" });
  });
  const arrived = text.then(() => true, () => false);
  let isCopied = true;
  try {
    // Safari gives the clipboard only during the click itself, so it is handed a promise.
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": text })]);
  } catch {
    isCopied = false;
  }
  const hasArrived = await arrived;
  document.querySelector("[data-not-copied]").hidden = hasArrived;
  if (!hasArrived || label === button.dataset.done) return;
  // Browsers keep the clipboard from plain HTTP on a network, so the file is the next best.
  if (!isCopied) return location.assign(button.dataset.copy);
  button.textContent = button.dataset.done;
  setTimeout(() => (button.textContent = label), 2000);
});
