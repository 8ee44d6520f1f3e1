// Plays frames of 8 kHz sound back to back, and keeps the delay from growing.
const RATE = 8000;
const CUSHION = 0.06; // seconds by which a frame may come late without a gap
const MOST_AHEAD = 1;
const HUSHED = 1000; // speech comes at one level, with peaks near 15000

export class Speaker {
  #context = null;
  #end = 0;

  // Browsers allow sound only after a click or a key: call this from one.
  unlock() {
    this.#context ??= new AudioContext({ sampleRate: RATE, latencyHint: "interactive" });
    this.#context.resume();
  }

  get isOn() {
    return this.#context?.state === "running";
  }

  // Takes an Int16Array. Returns the seconds until it is heard, for which its picture should wait.
  play(samples) {
    if (!this.isOn || !samples.length) return 0;
    const context = this.#context;
    const now = context.currentTime;
    if (this.#end < now) this.#end = now + CUSHION;
    const ahead = this.#end - now;
    const isPause = samples.every((sample) => Math.abs(sample) < HUSHED);
    if (ahead < (isPause ? 1.5 * CUSHION + samples.length / RATE / 2 : MOST_AHEAD)) {
      const buffer = context.createBuffer(1, samples.length, RATE);
      buffer.copyToChannel(Float32Array.from(samples, (sample) => sample / 32768), 0);
      const source = new AudioBufferSourceNode(context, { buffer });
      source.connect(context.destination);
      this.#end = Math.round(this.#end * RATE) / RATE;
      source.start(this.#end);
      this.#end += buffer.duration;
    }
    return ahead + (context.outputLatency || 0);
  }
}
