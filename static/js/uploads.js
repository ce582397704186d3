// Files reach the workspace through the Upload button, or by being dropped or pasted.
import { confirmed, post } from "./forms.js";
import { byId } from "./page.js";

export function takeFiles(zone, handle) {
  const input = byId("chosen");
  const carriesFiles = (event) => event.dataTransfer.types.includes("Files");

  byId("attach").addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    const files = [...input.files];
    input.value = ""; // so that the same file can be chosen again
    handle(files);
  });
  addEventListener("dragover", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    zone.classList.add("dropping");
  });
  addEventListener("dragleave", () => zone.classList.remove("dropping"));
  addEventListener("drop", (event) => {
    if (!carriesFiles(event)) return;
    event.preventDefault();
    zone.classList.remove("dropping");
    handle([...event.dataTransfer.files]);
  });
  addEventListener("paste", ({ clipboardData }) => {
    // Cells copied from a spreadsheet come as text and as a picture, and the text is what is meant.
    if (clipboardData.files.length && !clipboardData.getData("text")) handle([...clipboardData.files]);
  });
}

let asking = Promise.resolve(); // about one file at a time

/** Gives the name that the file got. */
export async function upload(file) {
  const { upload: address, megabytes } = byId("chosen").dataset;
  if (file.size > megabytes * 2 ** 20) {
    throw new Error(`${file.name} is larger than ${megabytes} MB. Split it, or raise limits.upload_mb.`);
  }
  const body = new FormData();
  body.append("file", file);
  const { name } = await post(address, body);
  if (name) return name;
  asking = asking.then(() => confirmed(`You already have a file ${file.name}, with other contents.`, "Replace it", "Keep both"));
  body.append("replace", (await asking) ? "yes" : "no");
  return (await post(address, body)).name;
}
