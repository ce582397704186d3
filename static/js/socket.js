// The page's websocket. Each new connection is sent all recent cards, so a gap loses nothing.
import { byId } from "./page.js";

const NOT_ALLOWED = 4403;
const SILENCE_MS = 45_000; // the server speaks at least every 20 s
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 5000;

/** Returns a function that asks the server to look for news now. */
export function listen(receive) {
  let socket, timer;
  let failures = 0;

  function schedule(action, milliseconds) {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  }

  function connect() {
    socket = new WebSocket(location.origin.replace(/^http/, "ws") + location.pathname);
    socket.onclose = ({ code }) => (code === NOT_ALLOWED ? leave() : retry());
    socket.onmessage = ({ data }) => {
      failures = 0;
      byId("offline").hidden = true;
      schedule(retry, SILENCE_MS);
      receive(JSON.parse(data));
    };
    schedule(retry, SILENCE_MS);
  }

  function retry() {
    socket.onclose = socket.onmessage = null;
    socket.close();
    byId("offline").hidden = failures < 1;
    if (failures % 4 === 3) leaveIfGone();
    schedule(connect, Math.min(FIRST_RETRY_MS * 2 ** failures++, LAST_RETRY_MS));
  }

  function look() {
    if (socket.readyState === WebSocket.OPEN) socket.send("look");
    else if (socket.readyState !== WebSocket.CONNECTING) connect();
  }

  connect();
  addEventListener("online", look);
  document.addEventListener("visibilitychange", () => document.hidden || look());
  return look;
}

const leave = () => location.assign("/");

/** A refused websocket does not say why. The page's own address does: signed out, or deleted. */
async function leaveIfGone() {
  const response = await fetch(location.pathname, { method: "HEAD" }).catch(() => null);
  if (response?.redirected || response?.status === 404) leave();
}
