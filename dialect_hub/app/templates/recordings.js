// Records clips, sends them one after another, and plays stretches from the browser's own copies.
// Gradio runs this with `element`, `upload` and `trigger`. The replies come from recordings.py.

const MARGIN_S = 1; // a recording stops this long before its limit
const SHORTEST_PLAY_S = 0.4; // a single phone is too short to hear without its neighbours
const MICROPHONE_ERRORS = {
  NotAllowedError: "The microphone is blocked. Allow it in the browser's settings, or add a file.",
  NotFoundError: "No microphone was found. Connect one, or add a file.",
};

const find = (selector) => element.querySelector(selector);
const limits = find(".recordings").dataset;
const emptyList = find("#clips").innerHTML;

let speaker = newSpeaker();
let queue = Promise.resolve();
let recorder = null;
let recordings = 0;
let player = null;

function newSpeaker() {
  return { files: [], durations: [], secondsLeft: Number(limits.clipS) };
}

function addLine(selector, tag, text) {
  const line = find(selector).appendChild(document.createElement(tag));
  line.textContent = text;
  return line;
}

function say(text) {
  addLine("#messages", "p", text);
}

function clearAnswer() {
  stopPlaying();
  find("#clips").innerHTML = emptyList;
  find("#answer").replaceChildren();
}

// Sending

function ask(request) {
  return new Promise((resolve, reject) => {
    const settle = ({ detail }) => (detail?.list ? resolve(detail) : reject(new Error("No reply")));
    window.addEventListener("clip-reply", settle, { once: true });
    trigger("submit", request);
  });
}

function add(file) {
  if (file.size > limits.megabytes * 2 ** 20) {
    return say(`${file.name}: The file is over the limit of ${limits.megabytes} MB.`);
  }
  const owner = speaker;
  const line = addLine("#waiting", "li", `Analysing ${file.name}…`);
  queue = queue.then(() => send(file, owner)).finally(() => line.remove());
}

// New speaker may be pressed during any wait. The clip is then dropped, and so is its reply.
async function send(file, owner) {
  try {
    if (owner !== speaker) return;
    const { path } = await upload(file);
    if (owner !== speaker) return;
    const reply = await ask({ upload: path, name: file.name, listed: owner.files.length });
    if (owner === speaker) show(reply, file);
  } catch {
    if (owner !== speaker) return;
    Object.assign(speaker, newSpeaker());
    clearAnswer();
    say(`${file.name}: The demo did not answer. Add this speaker's clips again, or reload the page.`);
  }
}

function show(reply, file) {
  if (reply.earlier < speaker.files.length) {
    say("The demo no longer has the earlier clips. Add them again if they should count.");
    speaker.files = [];
    clearAnswer();
  }
  speaker.durations = reply.durations;
  speaker.secondsLeft = reply.secondsLeft;
  if (reply.refusal) return say(`${file.name}: ${reply.refusal}`);
  speaker.files.push(file);
  find("#clips").innerHTML = reply.list;
  find("#answer").innerHTML = reply.answer;
}

function addAll(files) {
  if (!find("#waiting").children.length) find("#messages").replaceChildren();
  [...files].forEach(add);
}

function forget() {
  speaker = newSpeaker();
  recorder?.stop();
  clearAnswer();
  find("#messages").replaceChildren();
  find("#waiting").replaceChildren();
  queue = queue.then(() => ask({ upload: null, listed: 0 })).catch(() => {});
}

// Recording

async function record() {
  const button = find("#record");
  find("#messages").replaceChildren();
  stopPlaying();
  if (speaker.secondsLeft < 2 * MARGIN_S) {
    return say("This speaker's time is used up. Press New speaker.");
  }
  if (!navigator.mediaDevices) {
    return say("Browsers record only on localhost or over HTTPS. Add a file instead.");
  }
  button.disabled = true;
  try {
    // The browser's filters for calls would change the speech.
    const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
    recordFrom(await navigator.mediaDevices.getUserMedia({ audio }), button);
  } catch (error) {
    say(MICROPHONE_ERRORS[error.name] ?? `The microphone cannot be used (${error.message}).`);
  }
  button.disabled = false;
}

function recordFrom(stream, button) {
  const [owner, chunks, started] = [speaker, [], performance.now()];
  recorder = new MediaRecorder(stream);
  recorder.ondataavailable = ({ data }) => chunks.push(data);
  const clock = setInterval(() => {
    const seconds = (performance.now() - started) / 1000;
    button.textContent = `Stop (${Math.floor(seconds)} s)`;
    if (seconds >= owner.secondsLeft - MARGIN_S && recorder.state === "recording") {
      recorder.stop();
      say("The recording reached the time limit and was stopped. All of it up to there is used.");
    }
  }, 100);
  recorder.onstop = () => {
    clearInterval(clock);
    stream.getTracks().forEach((track) => track.stop());
    recorder = null;
    button.textContent = "Record";
    if (owner === speaker) add(new File(chunks, `Recording ${++recordings}`));
  };
  recorder.start();
  button.textContent = "Stop (0 s)";
}

// Playing

function stopPlaying() {
  player?.close();
  player = null;
  find(".playing")?.classList.remove("playing");
}

// Times run on from clip to clip, so a stretch may lie in several files.
async function play(target) {
  const wasPlaying = target.classList.contains("playing");
  stopPlaying();
  if (wasPlaying) return;
  const [from, to] = [Number(target.dataset.start), Number(target.dataset.end)];
  const padding = Math.max(0, SHORTEST_PLAY_S - (to - from)) / 2;
  const own = (player = new AudioContext());
  const { files, durations } = speaker;
  target.classList.add("playing");
  let offset = 0;
  for (const [number, file] of files.entries()) {
    const start = Math.max(from - padding - offset, 0);
    const end = Math.min(to + padding - offset, durations[number]);
    offset += durations[number];
    if (start >= end) continue;
    const buffer = await own.decodeAudioData(await file.arrayBuffer()).catch(() => null);
    if (player !== own) return;
    if (!buffer) {
      say(`${file.name}: This browser cannot play this kind of file.`);
      break;
    }
    const source = new AudioBufferSourceNode(own, { buffer });
    source.connect(own.destination);
    source.start(0, start, end - start);
    await new Promise((resolve) => (source.onended = resolve));
  }
  if (player === own) stopPlaying();
}

find("#record").onclick = () => (recorder ? recorder.stop() : record());
find("#choose").onclick = () => find("input").click();
find("#forget").onclick = forget;
find("input").onchange = ({ target }) => {
  addAll(target.files);
  target.value = "";
};
element.ondragover = (event) => event.preventDefault();
element.ondrop = (event) => {
  event.preventDefault();
  addAll(event.dataTransfer.files);
};
element.onclick = ({ target }) => {
  const stretch = target.closest("[data-start]");
  if (stretch) play(stretch);
};
element.onkeydown = ({ key, target }) => {
  if (key === "Enter" && target.matches("mark")) target.click();
};
