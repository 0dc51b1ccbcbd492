// A citation opens its source beside the page, at the passage.
import { all, on } from "./events.js";

const dialog = document.querySelector("#source");

on("click", "[data-source]", async (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const html = await fetch(link.href).then((reply) => reply.text(), () => "");
  const source = new DOMParser().parseFromString(html, "text/html").querySelector(".reference");
  if (!source) return location.assign(link.href);
  dialog.lastElementChild.replaceChildren(source);
  dialog.querySelector("form .title").textContent = source.querySelector("h1").textContent;
  // On a phone the source fills the screen, so Back must close it and not leave the answer.
  if (!dialog.open) history.pushState({ source: true }, "");
  dialog.showModal();
  dialog.scrollTo(0, 0);
  show(source);
});

addEventListener("popstate", () => dialog.close());
dialog.addEventListener("close", () => history.state?.source && history.back());

async function show(source) {
  await Promise.all(all(".printed", source).map(showPrinted));
  // A printed page that has its own mark comes before the text.
  const printed = source.querySelector("[data-mark]:has(img)");
  (printed ?? source.querySelector("mark"))?.scrollIntoView({ block: printed ? "nearest" : "center" });
}

// The bar names the source once its title has been scrolled away.
dialog.addEventListener("scroll", () => dialog.classList.toggle("scrolled", dialog.scrollTop > 60));
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());

/** A page is too small to read whole on a phone, so its frame is scrolled to the mark. */
export async function showPrinted(figure) {
  const [frame, caption] = figure.children;
  const image = frame.querySelector("img");
  try {
    await image.decode();
  } catch {
    caption.textContent = caption.dataset.ifMissing;
    return frame.remove();
  }
  if (!figure.dataset.mark) return;
  const [left, right, top] = figure.dataset.mark.split(" ").map(Number);
  const middle = ((left + right) / 2) * image.width - frame.clientWidth / 2;
  frame.scrollTo(Math.min(middle, left * image.width - 8), top * image.height - frame.clientHeight / 3);
}

all("main > .reference").forEach(show);
