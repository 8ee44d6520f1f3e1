// An audio worklet that posts each video frame's sound, at 8 kHz. It is also the camera's clock, since a hidden tab's
// timers are slowed and its sound is not. What it hears is already filtered to below 4 kHz.
const RATE = 8000;

class Microphone extends AudioWorkletProcessor {
  #fps;
  #frame = -1;
  #samples;
  #filled = 0;
  #place = 0; // of the next sample to take, counted from #previous
  #previous = 0;

  constructor({ processorOptions }) {
    super();
    this.#fps = processorOptions.fps;
    this.#startFrame();
  }

  #startFrame() {
    const start = (frame) => Math.floor((RATE * frame) / this.#fps);
    this.#frame += 1;
    this.#samples = new Int16Array(start(this.#frame + 1) - start(this.#frame));
    this.#filled = 0;
  }

  process([[heard]], [[output]]) {
    for (const sample of heard ?? output) {
      for (; this.#place < 1; this.#place += sampleRate / RATE) {
        const between = this.#previous + (sample - this.#previous) * this.#place;
        this.#samples[this.#filled++] = 32767 * Math.max(-1, Math.min(1, between));
        if (this.#filled === this.#samples.length) {
          this.port.postMessage(this.#samples);
          this.#startFrame();
        }
      }
      this.#place -= 1;
      this.#previous = sample;
    }
    return true;
  }
}

registerProcessor("microphone", Microphone);
