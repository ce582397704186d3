// The Files page.
import { showProblem } from "./forms.js";
import { byId } from "./page.js";
import { takeFiles, upload } from "./uploads.js";

const zone = byId("dropzone");

takeFiles(zone, async (files) => {
  zone.ariaBusy = "true";
  const outcomes = await Promise.allSettled(files.map(upload));
  const problems = outcomes.filter(({ reason }) => reason).map(({ reason }) => reason.message);
  if (!problems.length) return location.reload();
  if (problems.length < files.length) problems.push("The others were uploaded; reload to see them.");
  zone.ariaBusy = null;
  showProblem(zone, problems.join(" "));
});
