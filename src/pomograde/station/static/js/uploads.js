// The photos on their way. They are sent in order, and sent again until the station answers:
// it knows a file that it already has, so that is safe.
import { call, get, url } from "./api.js";

const RETRY_MS = 2000;
const ANSWER_MS = 120_000;
let jobs = [];
let running = false;
let maxBytes;

/** Fires "change" when a job's state changes, and "stored" with the receipt and the target as its detail. */
export const uploads = new EventTarget();

/** The lot's jobs. Their `state` is waiting, sending, offline or refused. */
export const jobsOf = (lot) => jobs.filter((job) => job.lotId === lot.id);

/** `target` has `tray`, `replaces` or `together` for one new tray; or nothing, for a tray a file. */
export function send(lot, files, target = {}) {
  jobs = jobs.filter((job) => job.state !== "refused" || job.canRetry);
  jobs.push(...files.map((file) => ({ lotId: lot.id, file, target, state: "waiting" })));
  run();
}

export function forget(job) {
  jobs = jobs.filter((other) => other !== job);
  changed();
}

export function retry(job, target = job.target) {
  Object.assign(job, { target, state: "waiting" });
  run();
}

const changed = () => uploads.dispatchEvent(new Event("change"));

async function run() {
  changed();
  if (running) return;
  running = true;
  for (let job; (job = jobs.find((job) => job.state !== "refused")); changed()) await attempt(job);
  running = false;
}

async function attempt(job) {
  const { lotId, file, target } = job;
  if (job.state === "waiting") job.state = "sending";
  changed();
  try {
    maxBytes ??= (await get("/setup")).max_photo_bytes;
    if (file.size > maxBytes) throw new Error(`too large: the limit is ${maxBytes / 1e6} MB`);
    // A folder, or a file that has gone, would otherwise look like a lost connection for ever.
    const bytes = new Blob([await file.arrayBuffer()]);
    const address = url(`/lots/${lotId}/photos`, { tray: target.tray, replaces: target.replaces, name: file.name });
    const receipt = await call("POST", address, bytes, AbortSignal.timeout(ANSWER_MS));
    jobs = jobs.filter((other) => other !== job);
    uploads.dispatchEvent(new CustomEvent("stored", { detail: { ...receipt, target } }));
    if (target.together) target.tray ??= receipt.tray.number;
  } catch (error) {
    job.state = error.status === 0 ? "offline" : "refused";
    job.message = error.message;
    job.isOtherTray = error.cause === "other-tray";
    job.canRetry = [401, 409, 500, 503].includes(error.status);
    changed();
    if (job.state === "offline") await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

addEventListener("beforeunload", (event) => {
  if (jobs.some((job) => job.state !== "refused" || job.canRetry)) event.preventDefault();
});
