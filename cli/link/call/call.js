import { Devices, explain } from "/devices.js";
import { CALL_STATUSES, byId, connect, setText, showStatus } from "/page.js";

const MOST_UNSENT_BYTES = 500_000;
const STATUSES = {
  ...CALL_STATUSES,
  idle: ["Nobody yet", "dim"],
  over: ["Not sending", "dim"],
  lost: ["No signal", "bad"],
  unconfirmed: ["Not confirmed live", "warn"],
  replayed: ["Not live", "bad"],
};
const DETAILS = {
  idle: "Nothing has been heard from the far end.",
  stale: "Nothing is arriving. This picture is old.",
  lost: "Nothing has arrived for ten minutes. This picture is old.",
  ended: "They hung up.",
  unconfirmed: "This could be a recording, until their station has answered something that you sent.",
  replayed: "This is a recording, or their clock is wrong. It is held back until they answer something that you send.",
};
const CHANNELS = {
  ours: ["You hold the channel", "bad"],
  theirs: ["The far end holds the channel", "warn"],
  free: ["The channel is free", "good"],
};

let state = null; // the program's
let line = null; // the socket to it that may send, once this tab has joined
let devices = null;
let [opening, held, muted] = [false, false, false];
let talking = false; // outlasts `held` by the frame that is being heard, so that the last word is whole
let notice = "";

function tell(message) {
  if (line?.readyState === WebSocket.OPEN) line.send(JSON.stringify(message));
}

function sendFrame(picture, samples) {
  if (!talking) return;
  const sound = btoa(String.fromCharCode(...new Uint8Array(samples.buffer)));
  tell({ picture: line.bufferedAmount < MOST_UNSENT_BYTES ? picture : "", sound });
  if (state.channel && !held) setTalking(false);
}

function setTalking(on) {
  talking = on;
  tell({ talking });
}

function setMuted(on) {
  muted = on;
  if (devices) devices.muted = on;
  tell({ muted });
}

function hold(on) {
  if (!line || !state.channel || on === held) return;
  held = on;
  if (on || !devices) setTalking(on);
  draw();
}

async function join() {
  if (byId("sound").ariaPressed !== "true") byId("sound").click();
  [opening, notice] = [true, ""];
  draw();
  const opened = state.isClip ? null : new Devices();
  try {
    await opened?.open(byId("camera"), state.fps, sendFrame);
    if (opening) takeLine(opened);
    else opened?.close(); // the call ended while the browser was asking
  } catch (error) {
    opened?.close();
    notice = explain(error);
  }
  opening = false;
  draw();
}

function takeLine(opened) {
  devices = opened;
  line = new WebSocket(`ws://${location.host}/join`);
  line.onopen = () => {
    setMuted(muted);
    setTalking(!state.channel || held);
  };
  line.onclose = () => {
    leave();
    notice = "This tab has stopped sending: another took over, or the program stopped.";
    draw();
  };
}

function leave() {
  if (line) line.onclose = null;
  line?.close();
  devices?.close();
  line = devices = null;
  opening = held = talking = false;
}

function trouble() {
  if (state.problem || notice) return state.problem || notice;
  if (state.isClipOver) return "Your clip is over.";
  if (devices && !devices.hasMicrophone) return "There is no microphone, or it was refused: they cannot hear you.";
  return devices && !devices.hasCamera ? "There is no camera, or it was refused: they cannot see you." : "";
}

function sendingText() {
  if (document.body.classList.contains("hung-up")) return "You hung up. Nothing is being sent.";
  if (!state.sending) return held && state.channel === "theirs" ? "Not sending: wait for the channel" : "Not sending";
  if (!line) return state.isJoined ? "● SENDING from another tab" : "● SENDING the last of what was said";
  const [seen, heard] = [devices?.hasCamera ?? true, !state.muted && (devices?.hasMicrophone ?? true)];
  const parts = [seen && "face", heard && "voice"].filter(Boolean).join(" and ");
  return `● SENDING ${parts ? `${state.isClip ? "the clip's" : "your"} ${parts}` : "silence"}${state.muted ? " (muted)" : ""}`;
}

function drawFar({ status, name, caption }) {
  setText(byId("name"), name);
  showStatus(byId("status"), STATUSES[status] ?? [status, "warn"]);
  setText(byId("detail"), DETAILS[status] ?? "");
  setText(byId("caption"), caption ?? "");
  byId("caption").hidden = !caption;
  byId("far").dataset.status = status;
  byId("far").classList.toggle("outdated", ["stale", "lost", "ended"].includes(status));
  if (status === "idle" || status === "replayed") byId("picture").removeAttribute("src");
}

function drawFigures(figures) {
  const rows = Object.entries(figures).map((texts) => {
    const row = document.createElement("div");
    ["dt", "dd"].forEach((tag, place) => (row.appendChild(document.createElement(tag)).textContent = texts[place]));
    return row;
  });
  byId("figures").replaceChildren(...rows);
}

function drawControls() {
  const isRinging = ["waiting", "live", "absent", "unconfirmed"].includes(state.far.status);
  byId("controls").hidden = false;
  setText(byId("notice"), trouble());
  byId("notice").hidden = !trouble();
  if (state.channel) showStatus(byId("channel"), CHANNELS[state.channel]);
  byId("channel").hidden = !state.channel;
  setText(byId("join"), state.channel ? "Join (sends nothing yet)" : isRinging ? "Answer" : "Start the call");
  byId("join").hidden = Boolean(line) || state.isClipOver;
  byId("join").disabled = opening;
  byId("talk").hidden = !line || !state.channel;
  byId("talk").ariaPressed = held;
  setText(byId("mute"), muted ? "Unmute" : "Mute");
  byId("mute").hidden = !line;
  byId("mute").ariaPressed = muted;
}

function draw(latest = state) {
  state = latest;
  const isOffline = document.body.classList.contains("offline");
  const isSending = state.sending && !isOffline && !document.body.classList.contains("hung-up");
  document.body.classList.toggle("sending", isSending);
  document.title = `${isSending ? "● Sending: " : ""}facewire call`;
  setText(byId("sending"), sendingText());
  byId("camera").hidden = !devices?.hasCamera;
  drawFar(state.far);
  drawFigures(state.figures);
  drawControls();
}

// A new run of the program on the same port is taken up, but it too sends nothing until a button is pressed.
const command = connect({
  draw: (latest) => draw(latest),
  drawFrame: ({ screen, picture }) => (byId(screen === "far" ? "picture" : "clip").src = picture),
  drawOffline() {
    leave();
    if (!state) return;
    draw({ ...state, far: { ...state.far, status: "ended" } });
    setText(byId("detail"), "");
  },
  forget() {
    notice = "";
    document.body.classList.remove("hung-up");
  },
});

byId("join").onclick = join;
byId("mute").onclick = () => {
  setMuted(!muted);
  draw();
};
byId("hang-up").onclick = () => {
  leave();
  command({ do: "hang up" });
  document.body.classList.add("hung-up");
  draw();
};
byId("talk").onpointerdown = (event) => {
  event.target.setPointerCapture(event.pointerId);
  hold(event.button === 0);
};
byId("talk").onpointerup = byId("talk").onpointercancel = window.onblur = () => hold(false);
byId("talk").oncontextmenu = (event) => event.preventDefault();
window.onkeydown = window.onkeyup = (event) => {
  if (event.code !== "Space" || !line || !state.channel) return;
  event.preventDefault(); // or it would press whichever button has the focus
  if (!event.repeat) hold(event.type === "keydown");
};
