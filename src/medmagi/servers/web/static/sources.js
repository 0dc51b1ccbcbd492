// A citation opens its source beside the page, at the passage.
import { all, on } from "./events.js";

on("click", "[data-source]", async (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const html = await fetch(link.href).then((reply) => reply.text(), () => "");
  const source = new DOMParser().parseFromString(html, "text/html").querySelector(".reference");
  if (!source) return location.assign(link.href);
  const dialog = document.querySelector("#source");
  dialog.lastElementChild.replaceChildren(source);
  dialog.querySelector("form .title").textContent = source.querySelector("h1").textContent;
  dialog.showModal();
  all(".printed img", source).forEach(showPrinted);
  // A printed page has its own mark, and comes before the text.
  if (!source.querySelector(".printed")) source.querySelector("mark")?.scrollIntoView({ block: "center" });
});

// The bar names the source once its title has been scrolled away.
on("scroll", "#source", (dialog, event) => {
  if (event.target === dialog) dialog.classList.toggle("scrolled", dialog.scrollTop > 60);
}, { capture: true });

on("click", "#source", (dialog, event) => event.target === dialog && dialog.close());

/** A page is too small to read whole on a phone, so its frame is scrolled to the mark. */
async function showPrinted(image) {
  const frame = image.closest(".frame");
  const caption = frame.nextElementSibling;
  try {
    await image.decode();
  } catch {
    caption.textContent = caption.dataset.ifMissing;
    return frame.remove();
  }
  const mark = markOn(image);
  if (mark) {
    const middle = ((mark.left + mark.right) / 2) * image.width - frame.clientWidth / 2;
    const left = Math.min(middle, mark.left * image.width - 8);
    frame.scrollTo(left, mark.top * image.height - frame.clientHeight / 3);
  } else if (caption.dataset.ifUnmarked) {
    caption.textContent = caption.dataset.ifUnmarked;
  }
}

/** Where the marker's yellow (files/documents/pdf/image.py) lies, in shares of the width and height. */
function markOn(image) {
  const { naturalWidth: width, naturalHeight: height } = image;
  const canvas = new OffscreenCanvas(width, height).getContext("2d");
  canvas.drawImage(image, 0, 0);
  const { data } = canvas.getImageData(0, 0, width, height);
  let mark;
  for (let at = 0; at < data.length; at += 4) {
    if (data[at] < 250 || Math.abs(data[at + 1] - 234) > 3 || Math.abs(data[at + 2] - 114) > 3) continue;
    const x = ((at / 4) % width) / width;
    mark ??= { top: at / data.length, left: x, right: x };
    mark.left = Math.min(mark.left, x);
    mark.right = Math.max(mark.right, x);
  }
  return mark;
}

all(".printed img").forEach(showPrinted);
