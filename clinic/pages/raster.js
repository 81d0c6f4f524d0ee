// Shaded triangles with a depth buffer. It needs no graphics card, which a clinic's remote desktop may lack.

export class Raster {
  canvas = document.createElement("canvas");
  #image = new ImageData(1, 1);
  #pixels = new Uint32Array(1);
  #nearness = new Float32Array(1);

  /**
   * Starts an empty picture.
   * @param {number} width
   * @param {number} height
   */
  clear(width, height) {
    if (width !== this.#image.width || height !== this.#image.height) {
      [this.canvas.width, this.canvas.height] = [width, height];
      this.#image = new ImageData(width, height);
      this.#pixels = new Uint32Array(this.#image.data.buffer);
      this.#nearness = new Float32Array(width * height);
    }
    this.#pixels.fill(0);
    this.#nearness.fill(0);
  }

  /**
   * Draws the triangles that face the viewer.
   * @param {Float32Array} corners x, y, nearness and shade (0 to 255) of each point
   * @param {Uint16Array} triangles three points each, anticlockwise from outside
   * @param {Uint32Array} shades a pixel for each shade
   */
  fill(corners, triangles, shades) {
    const { width, height } = this.#image;
    const pixels = this.#pixels;
    const nearness = this.#nearness;
    for (let at = 0; at < triangles.length; at += 3) {
      const a = 4 * triangles[at], b = 4 * triangles[at + 1], c = 4 * triangles[at + 2];
      const ax = corners[a], ay = corners[a + 1];
      const bx = corners[b] - ax, by = corners[b + 1] - ay, cx = corners[c] - ax, cy = corners[c + 1] - ay;
      const area = bx * cy - by * cx;
      if (area >= 0) continue;
      const left = Math.max(Math.ceil(ax + Math.min(0, bx, cx)), 0), right = Math.min(ax + Math.max(0, bx, cx), width - 1);
      const top = Math.max(Math.ceil(ay + Math.min(0, by, cy)), 0), bottom = Math.min(ay + Math.max(0, by, cy), height - 1);
      const perArea = 1 / area;
      for (let y = top; y <= bottom; y++) {
        for (let x = left; x <= right; x++) {
          const u = ((x - ax) * cy - (y - ay) * cx) * perArea, v = ((y - ay) * bx - (x - ax) * by) * perArea, w = 1 - u - v;
          if (u < -1e-4 || v < -1e-4 || w < -1e-4) continue;
          const near = w * corners[a + 2] + u * corners[b + 2] + v * corners[c + 2];
          if (near <= nearness[y * width + x]) continue;
          nearness[y * width + x] = near;
          pixels[y * width + x] = shades[(w * corners[a + 3] + u * corners[b + 3] + v * corners[c + 3]) | 0];
        }
      }
    }
  }

  /** The picture so far. */
  finish() {
    this.canvas.getContext("2d")?.putImageData(this.#image, 0, 0);
    return this.canvas;
  }
}

/**
 * 256 pixels from a colour in shadow, through the colour itself, to its highlight.
 * @param {string} hex such as `#0b8a80`
 */
export function shadesOf(hex) {
  const channels = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
  const bytes = Uint8ClampedArray.from({ length: 1024 }, (_, at) => {
    const light = (at >> 2) / 200;
    const channel = channels[at % 4];
    if (at % 4 === 3) return 255;
    return light < 1 ? channel * (0.45 + 0.55 * light) : channel + (255 - channel) * (light - 1);
  });
  return new Uint32Array(bytes.buffer);
}
