// What the server sends; `src/messages.rs` writes it.

/** @typedef {"measured" | "inferred"} Source */
/** @typedef {[number, number, number]} Vector */
/** @typedef {{name: string, map: [number, number][]}} Taught */
/** @typedef {{type: "setup", simulated: boolean, has_model: boolean, links: [string, string][], activities: Taught[], segments: string[], angles: string[]}} Setup */

/**
 * A segment's origin and its X, Y and Z axes, in a world with Z up.
 * @typedef {{origin_m: Vector, axes: [Vector, Vector, Vector], source: Source | null}} Segment
 */
/** @typedef {{degrees: number, sd_degrees: number, source: Source}} Angle */
/** @typedef {[activity: number, node: number, weight: number]} Particle */
/**
 * Segments, angles and shares are in the order that the setup gave.
 * @typedef {object} Frame
 * @property {"frame"} type
 * @property {number} time_s
 * @property {string} activity
 * @property {number} confidence
 * @property {number | null} repetitions
 * @property {string} calibration A sentence on its state.
 * @property {Segment[]} segments
 * @property {(Angle | null)[]} angles
 * @property {number[]} shares
 * @property {Particle[]} particles
 */

/**
 * @typedef {object} Sensor
 * @property {string} placement
 * @property {string} state
 * @property {number | null} rate_hz
 * @property {number | null} loss
 * @property {number | null} battery_percent
 * @property {string | null} advice
 * @property {string} sentence
 */

/** @typedef {{type: "sensors", sensors: Sensor[]}} Sensors */

/** @import { View } from "./home/steps.js" */
/** A home's page, of which the clinic gets only the presence while the home is offline.
 * @typedef {{type: "state"} & View} State */

/**
 * Passes on each message from a session until it ends, and returns a way to stop.
 * @param {string} path
 * @param {(message: Setup | Frame | Sensors | State) => void} onMessage
 * @param {() => void} onEnd
 */
export function listen(path, onMessage, onEnd) {
  const socket = new WebSocket(location.origin.replace("http", "ws") + path);
  socket.addEventListener("message", (event) => {
    const message = JSON.parse(event.data);
    // The server holds the next frame until this one is answered, so a busy page skips frames instead of lagging.
    if (message.type === "frame") socket.send("");
    onMessage(message);
  });
  socket.addEventListener("close", onEnd);
  return () => {
    socket.removeEventListener("close", onEnd);
    // Closing a socket that is still opening is an error.
    if (socket.readyState === WebSocket.CONNECTING) socket.addEventListener("open", () => socket.close());
    else socket.close();
  };
}
