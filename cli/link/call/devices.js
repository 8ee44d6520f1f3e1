// The camera and the microphone, as a series of frames.
const CAMERA = { width: { ideal: 640 }, height: { ideal: 480 }, facingMode: "user" };
const MICROPHONE = { echoCancellation: true, noiseSuppression: true, channelCount: 1 };
const LONGEST_SIDE = 640;
const BUTTERWORTH_DB = [-5.85, -4.42, -0.92, 8.17]; // the resonances of an eighth-order low-pass filter's stages

// Whichever of the two can be had. If neither can, this throws what the request for both did.
async function request() {
  let failure;
  for (const wanted of [{ video: CAMERA, audio: MICROPHONE }, { video: CAMERA }, { audio: MICROPHONE }]) {
    try {
      return await navigator.mediaDevices.getUserMedia(wanted);
    } catch (error) {
      failure ??= error;
    }
  }
  throw failure;
}

export function explain(error) {
  const known = {
    NotAllowedError: "The browser was refused the camera and microphone. Allow them by the address bar, and try again.",
    NotFoundError: "No camera or microphone was found. Plug one in, and try again.",
    NotReadableError: "The camera and microphone are in use by another program. Close it, and try again.",
  };
  return known[error.name] ?? `The camera and microphone could not be opened: ${error.message}`;
}

export class Devices {
  #context = new AudioContext();
  #canvas = document.createElement("canvas");
  #stream = new MediaStream();
  #picture = ""; // from the start of the frame that is being heard
  #photographedAt = -Infinity;

  // `onFrame` gets a JPEG in Base64, which is empty if the machine is behind, and an Int16Array.
  async open(video, fps, onFrame) {
    const context = this.#context;
    video.srcObject = this.#stream = await request();
    await context.audioWorklet.addModule("/microphone.js");
    const clock = new AudioWorkletNode(context, "microphone", {
      channelCount: 1,
      channelCountMode: "explicit",
      processorOptions: { fps },
    });
    if (this.hasMicrophone) {
      const filters = BUTTERWORTH_DB.map((Q) => new BiquadFilterNode(context, { frequency: 3600, Q }));
      [context.createMediaStreamSource(this.#stream), ...filters, clock].reduce((from, to) => from.connect(to));
    }
    clock.connect(context.destination); // silent, but only what leads there is run
    clock.port.onmessage = ({ data }) => {
      onFrame(this.#picture, data);
      const isCatchingUp = performance.now() - this.#photographedAt < 250 / fps;
      this.#picture = isCatchingUp ? "" : this.#photograph(video);
      if (!isCatchingUp) this.#photographedAt = performance.now();
    };
    await context.resume();
  }

  get hasCamera() {
    return this.#stream.getVideoTracks().some((track) => track.readyState === "live");
  }

  get hasMicrophone() {
    return this.#stream.getAudioTracks().some((track) => track.readyState === "live");
  }

  set muted(muted) {
    for (const track of this.#stream.getAudioTracks()) track.enabled = !muted;
  }

  close() {
    for (const track of this.#stream.getTracks()) track.stop();
    this.#context.close();
  }

  // Without a camera the picture is black, so that the far end is told that nobody is in view.
  #photograph(video) {
    const canvas = this.#canvas;
    const isSeeing = this.hasCamera && video.videoWidth > 0;
    const [width, height] = isSeeing ? [video.videoWidth, video.videoHeight] : [64, 64];
    const scale = Math.min(1, LONGEST_SIDE / Math.max(width, height));
    [canvas.width, canvas.height] = [Math.round(width * scale), Math.round(height * scale)];
    const pen = canvas.getContext("2d", { willReadFrequently: true });
    if (isSeeing) pen.drawImage(video, 0, 0, canvas.width, canvas.height);
    // Not toBlob, which may wait a second for the page to be idle.
    return canvas.toDataURL("image/jpeg", 0.92).split(",")[1];
  }
}
