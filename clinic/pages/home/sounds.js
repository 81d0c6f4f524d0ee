// Tones and speech, for someone across the room.

/** Each cue's pitches in hertz, low enough for old ears. */
const CUES = { step: [523, 784], tick: [440], count: [660], finished: [523, 659, 784, 1047], trouble: [330, 262, 330, 262] };
const NOTE_S = 0.16;

/** @type {AudioContext | undefined} */
let audio;
let isOn = localStorage.getItem("sound") !== "off";

/** @param {HTMLElement} toggle */
export function connectSound(toggle) {
  toggle.ariaPressed = String(isOn);
  toggle.addEventListener("click", () => {
    isOn = !isOn;
    toggle.ariaPressed = String(isOn);
    localStorage.setItem("sound", isOn ? "on" : "off");
  });
  // Browsers allow sound only after a press.
  addEventListener("click", () => (audio ??= new AudioContext()));
}

/**
 * @param {keyof typeof CUES} cue
 * @param {string} text
 */
export function sound(cue, text) {
  if (!isOn || !audio) return;
  for (const [at, frequency] of CUES[cue].entries()) {
    const [tone, volume, start_s] = [new OscillatorNode(audio, { frequency }), new GainNode(audio), audio.currentTime + at * NOTE_S];
    volume.gain.setValueAtTime(0.4, start_s).exponentialRampToValueAtTime(0.01, start_s + NOTE_S);
    tone.connect(volume).connect(audio.destination);
    tone.start(start_s);
    tone.stop(start_s + NOTE_S);
  }
  // Other voices send the words to their maker.
  const voice = speechSynthesis.getVoices().find((own) => own.localService && own.lang.startsWith("en"));
  if (!voice || (cue === "tick" && speechSynthesis.speaking)) return;
  speechSynthesis.cancel();
  speechSynthesis.speak(Object.assign(new SpeechSynthesisUtterance(text), { voice, rate: 0.9 }));
}
