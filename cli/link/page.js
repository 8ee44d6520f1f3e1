// What the receiver's and the demo's pages share: the feed, its sound, and the notice that the program has gone.

import { Speaker } from "/speaker.js";

const TURN = 1500; // milliseconds of silence after which another call may be heard
const PATIENCE = 5000; // milliseconds without a word from the program

export const byId = (id) => document.getElementById(id);

export const clock = (time) => new Date(time).toLocaleTimeString([], { hourCycle: "h23" });

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text; // or a selection would be lost
}

export function showStatus(element, [text, tone]) {
  setText(element, text);
  element.className = `status ${tone}`;
}

export const CALL_STATUSES = {
  waiting: ["Waiting for a face", "warn"],
  live: ["● Live", "good"],
  absent: ["Nobody in view", "warn"],
  stale: ["No signal", "bad"],
  ended: ["Ended", "dim"],
  photo: ["Photo", "dim"],
  recording: ["Recording", "dim"],
};

// Gives a function that plays a screen's sound, and returns the seconds for which its picture should wait.
function soundBehind(button) {
  const speaker = new Speaker();
  let isOn = false, speaking, spokeAt = -Infinity;
  button.onclick = () => {
    speaker.unlock();
    isOn = !isOn;
    button.setAttribute("aria-pressed", isOn);
    button.textContent = isOn ? "Sound is on" : "Turn sound on";
  };
  return (screen, sound) => {
    if (!isOn || !sound || (screen !== speaking && performance.now() < spokeAt + TURN)) return 0;
    const samples = new Int16Array(Uint8Array.from(atob(sound), (letter) => letter.charCodeAt(0)).buffer);
    speaking = screen;
    if (samples.some(Boolean)) spokeAt = performance.now();
    else if (performance.now() > spokeAt + TURN) return 0;
    return speaker.play(samples);
  };
}

// Calls `draw(state, isCurrent)`, where a state is current if it follows all commands, and returns a way to give one.
export function connect({ draw, drawFrame, drawOffline, forget }) {
  const play = soundBehind(byId("sound"));
  let socket, watchdog, run, commands, heard;

  function setOffline(offline) {
    if (offline === document.body.classList.contains("offline")) return;
    document.body.classList.toggle("offline", offline);
    const since = heard ? ` at ${clock(heard)}` : "";
    byId("banner").hidden = !offline;
    byId("banner").textContent = `face-link stopped${since}. Nothing is being received. This page will resume if it starts again.`;
    for (const control of document.querySelectorAll("[data-needs-program]")) control.disabled = offline;
    if (offline) drawOffline();
  }

  function reopen() {
    clearTimeout(watchdog);
    socket.onmessage = socket.onclose = null;
    socket.close();
    setOffline(true);
    setTimeout(open, 1000);
  }

  function take({ data }) {
    const { state, frame } = JSON.parse(data);
    clearTimeout(watchdog);
    watchdog = setTimeout(reopen, PATIENCE);
    heard = new Date();
    if (frame) {
      const wait = play(frame.screen, frame.sound);
      return wait ? setTimeout(() => drawFrame(frame), 1000 * wait) : drawFrame(frame);
    }
    setOffline(false);
    if (run !== state.run) forget();
    run = state.run;
    draw(state, state.obeyed === commands);
  }

  function open() {
    socket = new WebSocket(`ws://${location.host}/feed`);
    commands = 0;
    socket.onmessage = take;
    socket.onclose = reopen;
    watchdog = setTimeout(reopen, PATIENCE);
  }

  open();
  return (command) => {
    if (socket.readyState !== WebSocket.OPEN) return;
    commands += 1;
    socket.send(JSON.stringify(command));
  };
}
