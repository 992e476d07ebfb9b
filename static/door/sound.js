// Signals that differ in pitch, rhythm and vibration, so that they can be told apart in a loud foyer.

const SIGNALS = {
  yes: { wave: "sine", pitches: [880, 1320], seconds: 0.1, buzz: [60] },
  out: { wave: "sine", pitches: [660, 440], seconds: 0.16, buzz: [60, 60, 60] },
  no: { wave: "square", pitches: [220, 165], seconds: 0.28, buzz: [300, 80, 300] },
  wait: { wave: "triangle", pitches: [520, 520, 520], seconds: 0.12, buzz: [90, 60, 90, 60, 90] },
};
const GAP_SECONDS = 0.04;
let audio;

// Browsers allow sound only after a touch or a key.
for (const event of ["click", "keydown"]) {
  addEventListener(event, () => (audio ??= new AudioContext()).resume(), { capture: true });
}

export function signal(tone) {
  if (!audio || !SIGNALS[tone]) return;
  const { wave, pitches, seconds, buzz } = SIGNALS[tone];
  navigator.vibrate?.(buzz);
  const volume = new GainNode(audio, { gain: 0.3 });
  volume.connect(audio.destination);
  pitches.forEach((frequency, index) => {
    const note = new OscillatorNode(audio, { type: wave, frequency });
    const start = audio.currentTime + index * (seconds + GAP_SECONDS);
    note.connect(volume);
    note.start(start);
    note.stop(start + seconds);
  });
}
