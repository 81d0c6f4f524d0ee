// Small helpers for elements and canvases. Text always goes in as text, never as markup.

/**
 * Wraps drawing so that it happens at most once for each picture on the screen.
 * @param {() => void} draw
 */
export function oncePerFrame(draw) {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      draw();
    });
  };
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * An element with some of its properties set.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties, ...children) {
  return Object.assign(element(tag, "", ...children), properties);
}

/**
 * @param {string} label
 * @param {() => void} onPress
 */
export function button(label, onPress, className = "") {
  const made = make("button", { type: "button", className }, label);
  made.addEventListener("click", onPress);
  return made;
}

/**
 * A control under its label.
 * @param {string} label
 * @param {HTMLElement} control
 */
export function field(label, control) {
  control.ariaLabel = label;
  return element("label", "", element("span", "", label), control);
}

/**
 * @param {() => void} onSubmit
 * @param {...(Node | string)} children
 */
export function form(onSubmit, ...children) {
  const made = element("form", "", ...children);
  made.addEventListener("submit", (event) => {
    event.preventDefault();
    onSubmit();
  });
  return made;
}

/**
 * `thigh_l` as "Left thigh".
 * @param {string} name
 */
export function sidedWords(name) {
  return words(name.replace(/(.*)_l$/, "left_$1").replace(/(.*)_r$/, "right_$1"));
}

/**
 * @param {number} count
 * @param {string} thing
 */
export function counted(count, thing) {
  return `${count} ${thing}${count === 1 ? "" : "s"}`;
}

/**
 * Leaves unchanged text alone, so that screen readers do not repeat it.
 * @param {HTMLElement} target
 * @param {string} text
 */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/**
 * A colour from the style sheet.
 * @param {string} name
 */
export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * `knee_bends` as "Knee bends".
 * @param {string} name
 */
export function words(name) {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
}

/** @param {number} share */
export function percent(share) {
  return `${Math.round(100 * share)}%`;
}

/**
 * Clears a canvas, sharp at its present size, for drawing in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function blank(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const [wide, high] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  if (canvas.width !== wide || canvas.height !== high) [canvas.width, canvas.height] = [wide, high];
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  return { pen, width, height };
}
